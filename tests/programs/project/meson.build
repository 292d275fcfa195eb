project('project', 'c', default_options: ['werror=true'])

assert(meson.get_compiler('c').run('int main(void) { return 0; }').returncode() == 0)

tracing = []
if get_option('fallback')
  tracing = [
    dependency('ompi-c'),
    dependency('tracefit-instrument', fallback: 'tracefit'),
    dependency('tracefit-mpi', fallback: 'tracefit'),
    declare_dependency(compile_args: '-DWITH_MPI'),
  ]
endif

executable('program', 'main.c', dependencies: tracing, link_with: [
  static_library('archive', 'archive.c', dependencies: tracing),
  shared_library('shared', 'shared.c', dependencies: tracing),
])
