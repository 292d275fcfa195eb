tool_src += files('code_json.c', 'code_text.c', 'json.c', 'report.c', 'text.c')
install_data('report.schema.json', install_dir: get_option('datadir') / 'tracefit')
subdir('html')
