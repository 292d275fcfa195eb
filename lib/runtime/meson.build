runtime_src += files('calibrate.c', 'finish.c', 'flush_guard.c', 'forks.c', 'job.c', 'layer.c',
  'modules.c', 'persist.c', 'raw_exit.c', 'silence.c', 'start.c', 'subsystems.c', 'unseen.c',
  'crash/dump.c', 'crash/fallback.c', 'crash/saver.c', 'crash/signal_frame.c', 'crash/signals.c')
if host_machine.cpu_family() != 'x86_64'
  runtime_deps += m_dep
endif
if have_xray
  runtime_src += files('xray_dso.c')
endif
if have_openmp
  runtime_src += files('ompt.c')
endif
anchor_src = files('anchor.c')
export_map = meson.current_source_dir() / 'libtracefit.map'
