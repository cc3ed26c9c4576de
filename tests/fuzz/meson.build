trial_sources = files('curating.c', 'outline.c', 'parsers.c', 'trial.c')
if 'address' in get_option('b_sanitize').split(',')
  trial_sources += files('json-leaks.c')
endif
trials = declare_dependency(sources: trial_sources,
  dependencies: [format_fixtures, matio, rv_h5, module_internals['network'], module_internals['truth']])
# Only clang can link this.
executable('fuzz', 'fuzz.c', dependencies: [app, trials], export_dynamic: true,
  link_args: ['-fsanitize=fuzzer', '-Wl,--allow-shlib-undefined'], build_by_default: false)
tests += {'name': 'damage', 'sources': files('test-damage.c'), 'dependencies': [trials]}
