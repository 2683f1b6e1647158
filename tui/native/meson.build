tui_sources += files(
  'commands.c',
)
