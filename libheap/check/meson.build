libheap_sources += files(
  'rules.c',
)
