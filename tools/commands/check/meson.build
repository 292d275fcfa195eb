tool_src += files('check.c')
