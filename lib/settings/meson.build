settings_src = []
settings_deps = []
