# The ways to link tracefit without its tool. Each way offers the same modules.
modules = {
  'tracefit': {'description': 'Tracing on a memory and overhead budget: the user API'},
  'tracefit-instrument': {
    'description': 'Trace every function (GCC)',
    'specs': true,
  },
}
if have_sleds
  modules += {'tracefit-xray': {
    'description': 'Trace every function through XRay (clang)',
    'compile': ['-fxray-instrument', '-fxray-instruction-threshold=1', '-fno-xray-link-deps'],
  }}
endif
foreach name : mpi_names
  module = {'description': 'Trace MPI calls (@0@)'.format(name), 'mpi': name}
  modules += {'tracefit-' + name: module}
  if name == mpi_names[0]
    modules += {'tracefit-mpi': module}
  endif
endforeach

subdir('pkgconfig')
subdir('cmake')
subdir('man')

# As a subproject. Meson links these before any outside library, and so the layer before MPI.
# The flush is loaded at run time; it is named so that it gets built, and --as-needed drops it.
api_dep = declare_dependency(include_directories: include_directories('../include'),
  link_args: module_flags,
  link_with: [libtracefit_module, libtracefit, libtracefit_flush])
keep_mpi = static_library('tracefit-keep-mpi', 'keep_mpi.c',
  override_options: ['b_sanitize=none', 'b_lto=false'])
foreach name, module : modules
  dep = api_dep
  if 'mpi' in module
    layer = mpi_layers[module['mpi']]
    dep = declare_dependency(dependencies: api_dep, link_with: [layer, keep_mpi],
      link_args: '-Wl,-u,tracefit_keep_mpi')
  elif 'specs' in module
    dep = declare_dependency(dependencies: api_dep, compile_args: '-specs=' + gcc_specs,
      link_args: '-specs=' + gcc_specs)
  elif 'compile' in module
    dep = declare_dependency(dependencies: api_dep, compile_args: module['compile'])
  endif
  meson.override_dependency(name, dep)
endforeach
meson.override_find_program('tracefit', tracefit)
