# heapscope
