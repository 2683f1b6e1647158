tui_sources += files(
  'commands.c',
  'pages.c',
)
