# libheap
