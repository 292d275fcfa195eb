tool_src += files('await.c')
