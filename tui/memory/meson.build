tui_sources += files(
  'commands.c',
  'rows.c',
  'top.c',
)
