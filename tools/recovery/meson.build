tool_src += files('recovery.c')
