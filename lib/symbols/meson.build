symbols_src = files('demangle.c', 'elf_file.c', 'line_program.c', 'lines.c', 'symbols.c')
# It goes by the file's CPU, not the host's, so every build has it.
symbols_src += files('../arch/x86_64/symbols/plt.c')
symbols_deps = [libdw_dep, libelf_dep, dependency('zlib', include_type: 'system'),
  cc.find_library('stdc++')]
