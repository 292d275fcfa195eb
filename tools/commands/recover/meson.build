tool_src += files('await.c', 'recover.c')
