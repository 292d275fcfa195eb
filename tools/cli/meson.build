tool_src += files('main.c', 'manual.c')
