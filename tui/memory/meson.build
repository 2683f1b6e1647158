tui_sources += files(
  'commands.c',
  'diff.c',
  'export.c',
  'find.c',
  'ignore.c',
  'leaks.c',
  'path.c',
  'rows.c',
  'top.c',
)
