# TSan is slow, and these few go through each stage on several threads.
threaded = []
foreach name : ['same-bits', 'partial-results', 'preview', 'drift/two-shanks',
                'recovers/too-rare-to-learn']
  threaded += ['-p', '/sorter' / name]
endforeach
tests += {'name': 'sorter', 'sources': files('test-sorter.c', 'scene.c'),
          'args': get_option('b_sanitize') == 'thread' ? threaded : []}
tests += {'name': 'sorter-parts', 'sources': files('test-parts.c'), 'modules': ['sorter']}

executable('bench-steps', 'bench-steps.c', dependencies: [app, module_internals['sorter']])
