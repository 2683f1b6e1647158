foreach name : ['schemes', 'minimize', 'headers', 'explain', 'command']
  test('decode-' + name,
    executable('test-' + name, 'test_' + name + '.c', dependencies: [testing_dep, libheap_dep]),
    suite: 'decode', depends: heapscope_exe, timeout: 300)
endforeach
