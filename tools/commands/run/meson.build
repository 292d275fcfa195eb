tool_src += files('run.c')
