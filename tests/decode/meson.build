foreach name : ['schemes', 'minimize', 'headers', 'explain', 'command']
  test('decode-' + name,
    executable('test-' + name, 'test_' + name + '.c', dependencies: [testing_dep, heap_dep]),
    suite: 'decode', depends: heapscope, timeout: 300)
endforeach
