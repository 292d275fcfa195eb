tool_src += files('diff.c')
