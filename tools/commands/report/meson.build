tool_src += files('json.c', 'report.c', 'text.c')
install_data('report.schema.json', install_dir: get_option('datadir') / 'tracefit')
subdir('html')
