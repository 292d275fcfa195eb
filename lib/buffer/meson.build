hook_src += files('buffer.c', 'tables.c', 'writer.c')
runtime_src += files('memory.c')
