api_sources = files(
  'activity.c', 'chunks.c', 'correlogram.c', 'cut.c', 'document.c', 'error.c', 'files.c',
  'folder.c', 'gaps.c', 'input.c', 'inventory.c', 'jitc.c', 'job.c', 'json.c', 'literal-tokens.c',
  'literal-value.c', 'literal.c', 'memory.c', 'metric.c', 'model.c', 'network.c', 'neuropixels.c',
  'npy.c', 'order.c', 'output.c', 'param-file.c', 'param.c', 'plot.c', 'plugin.c', 'probe.c',
  'recording.c', 'reduce-grid.c', 'reduce.c', 'resident.c', 'rows.c', 'samples.c', 'similarity.c',
  'sorter.c', 'sorting.c', 'spike-features.c', 'spike-snippets.c', 'spike-split.c', 'spikes.c',
  'stage.c', 'stream.c', 'table.c', 'unit-filter.c', 'unit-table.c', 'unit.c', 'view.c',
  'waveform.c')

if get_option('b_sanitize') == 'thread'
  api_sources += files('../../tests/support/glib-ordering.c')
endif

library = shared_library('ranvier', api_sources, compute_sources,
  include_directories: includes,
  link_whole: kernel_libraries['core'],
  dependencies: [compute_dependencies, json, yaml, zlib, libdeflate],
  soversion: 1,
  install: true)

api = declare_dependency(link_with: library, include_directories: includes,
  dependencies: [gio, gmodule, json, libm])

install_headers(
  'chunks.h', 'command.h', 'correlogram.h', 'cut.h', 'document.h', 'error.h', 'files.h', 'folder.h',
  'jitc-brainevent.h', 'jitc.h', 'job.h', 'literal.h', 'memory.h', 'metric.h', 'network.h',
  'neuropixels.h', 'npy.h', 'order.h', 'param.h', 'plot.h', 'plugin.h', 'recording.h', 'reduce.h',
  'resident.h', 'rows.h', 'samples.h', 'similarity.h', 'simulator.h', 'sorter.h', 'sorting.h',
  'spike-data.h', 'stage.h', 'stream.h', 'table.h', 'unit-table.h', 'view.h',
  subdir: 'ranvier/api')

# Relative paths let an installation be moved. The uninstalled form serves a checkout.
import('pkgconfig').generate(name: 'Ranvier', filebase: 'ranvier', subdirs: 'ranvier',
  description: 'The plugin API of Ranvier',
  libraries: ['-L${linkdir}', '-lranvier', '-lm'],
  extra_cflags: ['-I${apidir}', '-I${computedir}'],
  requires: ['gio-2.0', 'gmodule-no-export-2.0', 'json-glib-1.0'],
  variables: ['plugindir=${libdir}/ranvier/plugins', 'linkdir=${libdir}',
              'apidir=${includedir}/ranvier', 'computedir=${includedir}/ranvier'],
  uninstalled_variables: ['linkdir=${prefix}/plugins/api', 'apidir=${srcdir}/plugins',
                          'computedir=${srcdir}'])
