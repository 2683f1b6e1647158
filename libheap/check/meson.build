libheap_sources += files(
)
