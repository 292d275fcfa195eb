# Only its headers are needed to build: the library is opened when a run asks for samples.
libunwind_dep = dependency('libunwind-generic', include_type: 'system',
  required: get_option('libunwind').require(tuned,
    error_message: 'sampling needs x86-64 and -Dportable=false'))
have_libunwind = libunwind_dep.found()
if have_libunwind
  runtime_src += files('callers.c', 'cost.c', 'off_cpu.c', 'rule.c', 'sample.c',
    'sampler.c', 'stack.c', 'unwind.c')
  runtime_deps += libunwind_dep.partial_dependency(compile_args: true, includes: true)
endif
runtime_src += files('addresses.c')
runtime_args += '-DTF_LIBUNWIND=@0@'.format(have_libunwind ? 1 : 0)
flush_src += files('flush.c', 'flush_graft.c')
