project('ranvier', 'c',
  version: '0.4.1',
  license: 'MIT',
  meson_version: '>= 1.0.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'optimization=2', 'debug=false',
                    'pkgconfig.relocatable=true'])

fs = import('fs')
cc = meson.get_compiler('c')
python = find_program('python3')
embed = files('tools/embed.py')

add_project_arguments(
  '-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64',
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74', '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74',
  '-Wshadow', '-Wmissing-prototypes', '-Wno-unused-parameter', '-Wno-missing-field-initializers',
  '-fopenmp-simd', '-fno-math-errno', '-fno-trapping-math', '-g1',
  cc.get_supported_arguments('-fvect-cost-model=dynamic'),
  language: 'c')

includes = include_directories('.', 'plugins')
plugin_dir = get_option('libdir') / 'ranvier' / 'plugins'
data_dir = get_option('datadir') / 'ranvier'

# As system headers, libraries' macros raise no warnings in our code.
libm = cc.find_library('m')
gio = dependency('gio-2.0', version: '>= 2.74', include_type: 'system')
gmodule = dependency('gmodule-no-export-2.0', include_type: 'system')
json = dependency('json-glib-1.0', include_type: 'system')
yaml = dependency('yaml-0.1')
lapack = dependency('openblas', include_type: 'system')
hdf5 = dependency('hdf5-serial', 'hdf5', include_type: 'system')
zlib = dependency('zlib')
libdeflate = dependency('libdeflate')
lzf = dependency('liblzf')
kissfft = dependency('kissfft-float')
matio = dependency('matio', include_type: 'system')
libzip = dependency('libzip')
pango = dependency('pangocairo', include_type: 'system')
cairo = dependency('cairo-pdf', include_type: 'system')
subdir('lib/deferred')
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', version: '>= 13.0',
  required: get_option('cuda'))

config = configuration_data()
config.set_quoted('RV_VERSION', meson.project_version())
config.set_quoted('RV_DATA_DIR', data_dir)
config.set_quoted('RV_SOURCE_DIR', meson.project_source_root())

tests = []
subdir('api')
subdir('compute')
# Each folder adds to this: its name, sources, and optionally kernels and dependencies.
modules = []
foreach folder : [
  'hdf5',
  'formats',
  'sorter',
  'units',
  'responses',
  'track',
  'lfp',
  'signal',
  'network',
  'network/jitc',
  'network/views',
  'network/sweep',
  'network/file',
  'truth',
]
  subdir('plugins' / folder)
endforeach
subdir('lib')
subdir('plugins')
config.set('RV_OWN_PLUGINS', '"' + '.so", "'.join(module_internals.keys()) + '.so"')
configure_file(output: 'config.h', configuration: config)
subdir('render')
subdir('app')
subdir('python')
subdir('ui')
subdir('packaging')
alias_target('product', cli, plugins, declarations, man_page, get_variable('mpi_transport', []), get_variable('window', []),
  get_variable('manual', []))
install_subdir('resources/models', install_dir: data_dir)
if get_option('tests')
  subdir('tests')
endif
