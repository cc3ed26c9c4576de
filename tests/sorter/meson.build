# These measure accuracy, which takes TSan minutes.
long_sorts = ['-s', '/sorter/recovers', '-s', '/sorter/drift', '-s', '/sorter/real']
tests += {'name': 'sorter', 'sources': files('test-sorter.c', 'scene.c'),
          'args': get_option('b_sanitize') == 'thread' ? long_sorts : []}
tests += {'name': 'sorter-parts', 'sources': files('test-parts.c'), 'modules': ['sorter']}

executable('bench-steps', 'bench-steps.c', dependencies: [app, module_internals['sorter']])
