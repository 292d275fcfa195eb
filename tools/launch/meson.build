# The way from one installed directory to another.
ways = {}
foreach pair : [['bindir', 'libdir'], ['bindir', 'includedir'], ['libdir', 'includedir']]
  start = (get_option('prefix') / get_option(pair[0])).strip('/').split('/')
  goal = (get_option('prefix') / get_option(pair[1])).strip('/').split('/')
  shared = 0
  foreach part : goal
    if shared == start.length() or part != start[shared]
      break
    endif
    shared += 1
  endforeach
  way = '.'
  foreach i : range(shared, start.length())
    way = way / '..'
  endforeach
  foreach i : range(shared, goal.length())
    way = way / goal[i]
  endforeach
  ways += {'-'.join(pair): way}
endforeach

# The pkg-config module of each MPI, where it has one.
mpi_modules = {}
mpi_names = []
mpi_versions = []
foreach name, layer : get_variable('mpi_layers', {})
  module = {'openmpi': 'ompi-c', 'mpich': 'mpich'}[name]
  found = dependency(module, method: 'pkg-config', required: false)
  mpi_modules += {name: found.found() ? module : ''}
  mpi_versions += '@0@ (@1@@2@@3@)'.format(name, {'openmpi': 'Open MPI', 'mpich': 'MPICH'}[name],
    found.found() ? ' ' + found.version() : '', mpi_names.length() == 0 ? ', the default' : '')
  mpi_names += name
endforeach

# Flags that tracefit cc and the files of packaging/ have in common.
module_flags = ['-Wl,-u,tracefit_module',
  '-Wl,--wrap=__cyg_profile_func_enter,--wrap=__cyg_profile_func_exit']
# XRay is to take the functions of a group that does not exist.
xray_nowhere = '-Wp,-fxray-function-groups=2,-fxray-selected-function-group=2'

built = configuration_data()
built.set_quoted('TF_BIN_TO_LIB', ways['bindir-libdir'])
built.set_quoted('TF_BIN_TO_INCLUDE', ways['bindir-includedir'])
built.set_quoted('TF_MPI_NAMES', ' '.join(mpi_names))
built.set_quoted('TF_MPI_VERSIONS', ', '.join(mpi_versions))
built.set_quoted('TF_MODULE_FLAGS', ' '.join(module_flags))
built.set_quoted('TF_GCC_SPECS', gcc_specs_name)
built.set_quoted('TF_FENTRY_FLAG', fentry_flag)
built.set_quoted('TF_XRAY_NOWHERE', xray_nowhere)
built.set_quoted('TF_SYSTEM_LIBRARIES',
  '/usr/local/lib:/usr/lib/@0@-linux-gnu:/usr/lib64:/usr/lib'.format(host_machine.cpu_family()))
foreach feature : ['sleds', 'openmp', 'libunwind']
  built.set10('TF_HAVE_' + feature.to_upper(), get_variable('have_' + feature))
endforeach
configure_file(output: 'built.h', configuration: built)

configure_file(input: 'includes.txt.in', output: 'includes.txt',
  configuration: {'source': meson.project_source_root(), 'build': meson.project_build_root()})

tool_src += files('installation.c', 'mpi.c', 'program.c')
tool_deps += [libelf_dep, dl_dep]
