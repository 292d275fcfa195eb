runtime_src += files('calibrate.c', 'finish.c', 'job.c', 'keeper.c', 'modules.c', 'output.c',
  'parts.c', 'plugin.c', 'start.c')
runtime_src += files('refuge.c', 'rescue.c', 'save.c', 'exit_calls.c', 'forks.c', 'persist.c',
  'shelter.c', 'signal_calls.c', 'signal_frame.c', 'signals.c', 'silence.c')
if host_machine.cpu_family() != 'x86_64'
  runtime_deps += m_dep
endif
if have_xray
  runtime_src += files('xray_dso.c')
endif
runtime_src += files('exclusions.c', 'functions.c')
anchor_src = files('anchor.c')
export_map = meson.current_source_dir() / 'libtracefit.map'
runtime_src += files('unseen.c')
if have_openmp
  runtime_src += files('ompt.c')
endif
