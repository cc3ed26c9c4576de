tests += {'name': 'work', 'sources': files('test-work.c')}
tests += {
  'name': 'crash-note',
  'sources': files('test-crash-note.c'),
  'depends': shared_module('crashing', 'crashing-plugin.c', name_prefix: '', dependencies: api),
}

if is_variable('ui')
  window_driver = declare_dependency(
    link_whole: static_library('driver', 'driver.c', dependencies: toolkit),
    link_args: '-Wl,--wrap=rv_choose_path',
    dependencies: ui)
  tests += {
    'name': 'window',
    'sources': files('test-window.c'),
    'dependencies': [window_driver],
    'display': true,
  }
  tests += {
    'name': 'soak',
    'sources': files('test-soak.c', 'monkey.c'),
    'dependencies': [window_driver],
    'display': true,
  }
endif
