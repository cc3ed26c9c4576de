modules += {'name': 'nwb', 'dependencies': [rv_h5],
  'sources': files('nwb.c', 'series.c', 'table.c', 'unit-spikes.c', 'unit-waveforms.c', 'units.c',
                   'write.c', 'write-units.c')}
