in_process = [testing_dep, hrt_dep, heap_dep]
collector_fixture = static_library('collector-fixture', 'fixture.c', 'model.c',
  dependencies: in_process,
)

failing_allocators = []
foreach function : ['malloc', 'calloc', 'aligned_alloc', 'strdup']
  failing_allocators += '-Wl,--wrap=' + function
endforeach

collector_tests = {}
foreach name : ['heap', 'random', 'setup', 'threads', 'weak']
  collector_tests += {name: executable('test_' + name, 'test_' + name + '.c',
    link_with: collector_fixture,
    link_args: name == 'setup' ? failing_allocators : [],
    dependencies: in_process,
  )}
  test('collector-' + name, collector_tests[name],
    args: name == 'random' ? ['60'] : [],
    suite: 'collector',
    timeout: 300,
  )
endforeach

subjects = [
  executable('subject', 'subject.c', 'model.c',
    include_directories: tests_include,
    dependencies: hrt_unsanitized_dep,
  ),
]
if get_option('b_sanitize') != 'thread' and cc.links('int main(void) { return 0; }',
    args: '-fsanitize=address', name: 'AddressSanitizer')
  subjects += executable('subject-asan', 'subject.c', 'model.c',
    include_directories: tests_include,
    c_args: '-fsanitize=address',
    link_args: '-fsanitize=address',
    dependencies: hrt_dep,
  )
endif

test('collector-snapshots', executable('test_snapshots', 'test_snapshots.c', dependencies: testing_dep),
  depends: [heapscope, subjects],
  suite: 'collector',
  timeout: 300,
)

test_moments = executable('test_moments', 'test_moments.c', dependencies: testing_dep)
test('collector-moments', test_moments,
  args: '18',
  depends: [heapscope, subjects],
  suite: 'collector',
  timeout: 300,
)

# Under a sanitizer the validator would make this take many minutes.
if get_option('b_sanitize') == 'none'
  test('collector-random-1000', collector_tests['random'],
    args: '1000',
    suite: ['collector', 'long'],
    timeout: 900,
  )
endif
test('collector-moments-200', test_moments,
  args: '200',
  depends: [heapscope, subjects],
  suite: ['collector', 'long'],
  timeout: 900,
)
