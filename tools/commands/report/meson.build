tool_src += files('report.c', 'tables.c')
subdir('html')
