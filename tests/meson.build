# Tests in the suite 'long' are left to .ci/run.
add_test_setup('quick', exclude_suites: ['long'], is_default: true)
add_test_setup('all')

tests_include = include_directories('.')
jansson_dep = dependency('jansson')
testing_lib = static_library('testing',
  files('support/cli.c', 'support/process.c', 'support/scratch.c'),
  c_args: [
    '-DBUILD_ROOT="@0@"'.format(meson.project_build_root()),
    '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
  ],
  dependencies: [cmocka_dep, jansson_dep, support_dep],
)
testing_dep = declare_dependency(
  include_directories: tests_include,
  link_with: testing_lib,
  dependencies: [cmocka_dep, jansson_dep, support_dep],
)

# The blocks of C in a page of the manual, taken in order, are one program.
program_in_page = generator(find_program('sed'),
  output: '@BASENAME@.c',
  arguments: ['-n', '/^```c$/,/^```$/{/^```/!p}', '@INPUT@'],
  capture: true,
)
docs_dir = meson.project_source_root() / 'docs'

subdir('ocaml')
subdir('decode')
subdir('dump')
subdir('collector')
subdir('values')
subdir('regions')
subdir('commands')
subdir('check')
subdir('analysis')
subdir('browser')
subdir('bench')
subdir('fuzz')
