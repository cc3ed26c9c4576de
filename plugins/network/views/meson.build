modules += {
  'name': 'network-views',
  'sources': files('connectivity.c', 'neurons.c', 'plugin.c', 'raster.c', 'rates.c', 'sheet.c',
    'survey.c', 'traces.c', 'views.c'),
}
