tool_src += files('callgrind.c', 'csv.c', 'export.c', 'folded.c', 'perfetto.c')
