hrt_sources += files('closures.c')
