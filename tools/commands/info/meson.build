tool_src += files('info.c')
