settings_src = files('config.c', 'filter.c', 'ini.c', 'load.c', 'name.c', 'patterns.c', 'ranges.c',
  'rule.c', 'table.c', 'text.c', 'textfile.c', 'units.c', 'value.c')
settings_deps = []
# Hooks apply the rules, so libtracefit has a copy that is compiled for them.
hook_src += files('rule.c')
