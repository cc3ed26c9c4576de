tests += {'name': 'work', 'sources': files('test-work.c')}

if is_variable('ui')
  tests += {
    'name': 'window',
    'sources': files('test-window.c', 'driver.c'),
    'dependencies': [ui],
    'display': true,
  }
  tests += {
    'name': 'soak',
    'sources': files('test-soak.c', 'monkey.c', 'driver.c'),
    'dependencies': [ui],
    'display': true,
  }
endif
