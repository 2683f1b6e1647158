libheap_sources += files(
  'blocks.c',
  'check.c',
  'context.c',
  'findings.c',
  'headers.c',
  'references.c',
  'rules.c',
  'verifier.c',
  'verify.c',
)
