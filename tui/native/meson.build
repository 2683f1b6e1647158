tui_sources += files(
  'capture.c',
  'commands.c',
  'run.c',
  'threads.c',
)
