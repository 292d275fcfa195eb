settings_src = files('ini.c', 'settings.c', 'table.c', 'text.c', 'textfile.c', 'units.c', 'value.c')
settings_deps = []
