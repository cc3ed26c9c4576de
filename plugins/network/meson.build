# The generated kernel includes these headers, so the module carries their text.
kernel_texts = []
kernel_headers = []
foreach name : ['layout', 'maths', 'draws', 'shares', 'sums', 'sweeps', 'arrivals', 'results',
                'kernels']
  kernel_texts += ['rv_text_' + name, '@INPUT' + kernel_headers.length().to_string() + '@']
  kernel_headers += 'kernel' / name + '.h'
endforeach
network_kernel_text = custom_target(input: kernel_headers, output: 'kernel-text.c',
  command: [python, embed, '@OUTPUT@', kernel_texts])

modules += {
  'name': 'network',
  'sources': [network_kernel_text] + files(
    'plugin.c',
    'language/algebra.c', 'language/bounds.c', 'language/calls.c', 'language/columns.c',
    'language/connect.c', 'language/exact.c', 'language/expr.c', 'language/group.c',
    'language/integrate.c', 'language/model.c', 'language/names.c', 'language/numbers.c',
    'language/parameters.c', 'language/population.c', 'language/projection.c', 'language/record.c',
    'language/resolve.c', 'language/source.c', 'language/statements.c', 'language/syntax.c',
    'language/units.c', 'language/yaml.c',
    'codegen/hoist.c', 'codegen/inboxes.c', 'codegen/levels.c', 'codegen/plan.c',
    'codegen/printer.c', 'codegen/routine.c', 'codegen/script.c', 'codegen/share.c',
    'codegen/walks.c',
    'runtime/arrays.c', 'runtime/build.c', 'runtime/checkpoint.c', 'runtime/controls.c',
    'runtime/history.c', 'runtime/listing.c', 'runtime/lookups.c', 'runtime/parts.c',
    'runtime/pending.c', 'runtime/ranks.c', 'runtime/reach.c', 'runtime/replay.c', 'runtime/run.c',
    'runtime/synapses.c', 'runtime/tasks.c', 'runtime/traces.c', 'runtime/wide.c',
  ),
  'dependencies': [yaml, libm, gmodule],
}

mpi = dependency('mpi', language: 'c', required: false)
mpi_transport = not mpi.found() ? [] : shared_module('mpi', 'mpi/transport.c',
  dependencies: [gio, mpi], name_prefix: '', install: true, install_dir: plugin_dir / 'network')
