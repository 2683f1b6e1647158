tui_sources += files(
  'commands.c',
  'drawing.c',
  'header_page.c',
  'pasted.c',
  'words_page.c',
)
