flush_src = []
flush_deps = []
