symbols_src = files('demangle.c', 'elf_file.c', 'file_table.c', 'lines.c', 'symbols.c')
symbols_deps = [libdw_dep, libelf_dep, dependency('zlib', include_type: 'system'),
  cc.find_library('stdc++')]
