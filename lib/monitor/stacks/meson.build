runtime_src += files('blocked.c', 'capture.c', 'cfi.c', 'frames.c', 'others.c', 'peek.c',
  'perf_event.c', 'ring.c', 'signals.c', 'timer.c')
# For the constants of <dwarf.h>.
runtime_deps += libdw_dep.partial_dependency(compile_args: true, includes: true)
