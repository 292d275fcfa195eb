tool_src += files('callgrind.c', 'export.c', 'folded.c', 'perfetto.c')
