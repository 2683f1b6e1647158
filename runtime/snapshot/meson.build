hrt_sources += files('draft.c', 'mappings.c', 'registers.c', 'snapshot.c', 'triggers.c', 'writer.c')
