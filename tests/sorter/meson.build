tests += {'name': 'sorter', 'sources': files('test-sorter.c', 'scene.c')}
tests += {'name': 'sorter-parts', 'sources': files('test-parts.c'), 'modules': ['sorter']}

executable('bench-steps', 'bench-steps.c', dependencies: [app, module_internals['sorter']])
