hrt_sources += files('mappings.c', 'registers.c', 'snapshot.c', 'triggers.c', 'writer.c')
