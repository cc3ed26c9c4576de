executable('warm-command', 'warm-command.c', '../../app/cli/arguments.c', '../../app/cli/help.c',
  dependencies: [app, format_fixtures], link_args: '-Wl,--allow-shlib-undefined')
