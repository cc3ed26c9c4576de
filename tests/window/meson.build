tests += {'name': 'work', 'sources': files('test-work.c')}

if is_variable('ui')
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
