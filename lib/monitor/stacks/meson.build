runtime_src += files('blocked.c', 'cfi.c', 'frames.c', 'peek.c', 'perf_event.c', 'ring.c')
# For the constants of <dwarf.h>.
runtime_deps += libdw_dep.partial_dependency(compile_args: true, includes: true)
