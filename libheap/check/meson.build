libheap_sources += files(
  'blocks.c',
  'check.c',
  'context.c',
  'findings.c',
  'headers.c',
  'references.c',
  'rules.c',
  'screen.c',
  'sift.c',
  'verifier.c',
  'verify.c',
)
