tool_src += files('json.c', 'plot.c', 'scaling.c', 'text.c')
