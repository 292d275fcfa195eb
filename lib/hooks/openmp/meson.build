# Only the header is needed. It lies among clang's own, which gcc must not see, so it is copied.
omp_tools = ''
have_openmp = not get_option('openmp').disabled() and cc.has_header('omp-tools.h')
if not have_openmp and not get_option('openmp').disabled()
  foreach name : ['clang-22', 'clang-21', 'clang-20', 'clang-19', 'clang']
    clang = omp_tools == '' ? find_program(name, required: false) : disabler()
    if not is_disabler(clang) and clang.found()
      resources = run_command(clang, '-print-resource-dir', check: false).stdout().strip()
      if import('fs').is_file(resources / 'include/omp-tools.h')
        omp_tools = resources / 'include/omp-tools.h'
      endif
    endif
  endforeach
endif
if omp_tools != ''
  configure_file(input: omp_tools, output: 'omp-tools.h', command: ['cp', '@INPUT@', '@OUTPUT@'])
  runtime_args += '-isystem' + meson.current_build_dir()
  have_openmp = true
endif

have_openmp = get_option('openmp').require(have_openmp,
  error_message: 'omp-tools.h is missing; it comes with libomp').allowed()
if have_openmp
  runtime_src += files('tool.c')
endif
runtime_src += files('constructs.c', 'parallel.c', 'teams.c', 'gomp/binding.c', 'gomp/record.c',
  'gomp/runtimes.c', 'gomp/tasks.c', 'gomp/threads.c', 'gomp/unseen.c')
runtime_args += '-DTF_OPENMP=@0@'.format(have_openmp ? 1 : 0)
flush_src += files('flush.c')
