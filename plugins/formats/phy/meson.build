modules += {
  'name': 'phy',
  'sources': files('folder.c', 'plugin.c', 'read.c', 'read-foreign.c', 'read-recording.c', 'read-tables.c',
                   'read-templates.c', 'write.c', 'write-manifest.c', 'write-tables.c',
                   'write-templates.c'),
}
