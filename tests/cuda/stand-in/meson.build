# Programs find the stand-in through LD_LIBRARY_PATH. It is never installed, and no figure comes from it.
stand_in_folder = meson.current_build_dir()
cuda_toolkit = fs.parent(fs.parent(nvcc.full_path()))
stand_in_args = [f'-DSTAND_IN_FOLDER="@stand_in_folder@"', f'-DREAL_NVRTC="@cuda_toolkit@/lib64/libnvrtc.so"']

lane_objects = generator(find_program('c++'), output: '@PLAINNAME@.o', depfile: '@PLAINNAME@.d',
  arguments: ['-x', 'c++', '-std=c++20', '-O2', '-w', '-fPIC', '-c',
    '-I', meson.project_source_root(), '-I', meson.project_source_root() / 'plugins',
    '-include', meson.current_source_dir() / 'lanes.hpp',
    '-MD', '-MF', '@DEPFILE@', '@INPUT@', '-o', '@OUTPUT@',
  ]).process(all_kernels, preserve_path_from: meson.project_source_root())

stand_in = [
  shared_library('cuda', 'driver.c', 'card.c', soversion: 1, c_args: stand_in_args,
    dependencies: [api, cuda_headers, dependency('epoxy', include_type: 'system')]),
  shared_library('nvrtc', 'nvrtc.c', soversion: 13, c_args: stand_in_args,
    dependencies: [api, cuda_headers]),
  executable('stand-in-gpu', 'gpu.c', export_dynamic: true, c_args: '-fcf-protection=none',
    override_options: ['b_sanitize=none']),
  custom_target(input: lane_objects, output: 'stand-in-kernels.so', build_by_default: true,
    command: ['c++', '-shared', '@INPUT@', '-o', '@OUTPUT@']),
]
