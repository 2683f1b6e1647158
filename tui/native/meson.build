tui_sources += files(
  'capture.c',
  'commands.c',
  'crash.c',
  'run.c',
  'threads.c',
)
