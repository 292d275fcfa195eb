tool_src += files('main.c', 'command.c')
