hook_src += files('buffer.c', 'lots.c', 'tables.c', 'windows.c', 'writer.c')
runtime_src += files('memory.c')
