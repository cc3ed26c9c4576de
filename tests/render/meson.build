tests += {'name': 'layout', 'sources': files('test-layout.c', 'gallery.c')}
tests += {'name': 'figure', 'sources': files('test-figure.c', 'gallery.c')}
tests += {'name': 'signal', 'sources': files('test-signal.c')}
if epoxy.found()
  tests += {'name': 'canvas', 'sources': files('test-canvas.c', 'gallery.c', 'headless.c'),
    'dependencies': [canvas]}
endif
