symbols_src = []
symbols_deps = []
