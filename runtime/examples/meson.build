leaky_cache = executable('leaky-cache', 'leaky-cache.c', c_args: strict_args, dependencies: hrt_dep)
