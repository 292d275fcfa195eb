runtime_src += files('coverage.c', 'finish.c', 'gomp.c', 'job.c', 'modules.c', 'mpi_loader.c',
  'raw_exit.c', 'start.c', 'subsystems.c', 'crash/dump.c', 'crash/fallback.c', 'crash/flush_guard.c',
  'crash/cause.c', 'crash/signals.c')
module_stub_src = files('module_stub.c')
if have_sleds
  module_stub_src += files('../arch/x86_64/hooks/fentry/stubs.S')
  runtime_src += files('xray_dso.c')
endif
if have_openmp
  runtime_src += files('ompt.c')
endif
export_map = meson.current_source_dir() / 'libtracefit.map'
