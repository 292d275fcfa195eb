tool_src += files('waits_json.c', 'waits_text.c')
tool_src += files('by_rank.c', 'code_json.c', 'code_text.c', 'json.c', 'paths.c', 'report.c',
  'text.c')
install_data('report.schema.json', install_dir: get_option('datadir') / 'tracefit')
subdir('html')
