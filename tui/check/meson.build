tui_sources += files(
  'baseline.c',
  'blocks.c',
  'check.c',
  'commands.c',
  'junit.c',
  'report.c',
)
