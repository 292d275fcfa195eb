tool_src += files('report.c', 'text.c')
subdir('html')
