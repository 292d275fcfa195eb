# The MPI layer. Each folder may use those before it:
#   library/   finds the program's MPI library, and sees to it that calls lead through the layer
#   call/      one MPI call as a region
#   tables/    communicators, requests and channels: what numbers messages and collectives
#   job/       what the ranks do together in MPI_Init and MPI_Finalize
#   wrappers/  the bodies of the exported functions, which generate.py makes from functions.ini
mpi_layer_src = files('library/descriptions.c', 'library/imports.c', 'library/library.c',
  'call/call.c', 'call/open.c',
  'tables/channels.c', 'tables/comms.c', 'tables/contention.c', 'tables/datatypes.c',
  'tables/memory.c', 'tables/queues.c', 'tables/receives.c', 'tables/requests.c',
  'tables/suspects.c',
  'job/clocks.c', 'job/job.c', 'job/pending.c', 'job/transport.c',
  'wrappers/collectives.c', 'wrappers/fused.c', 'wrappers/messages.c', 'wrappers/stubs.c',
  'wrappers/waits.c', '../base/dynamic.c', '../base/segment.c')
# A vector load of two fields that MPI has just stored one by one would stall.
mpi_layer_args = ['-fno-plt', cc.get_supported_arguments('-fno-tree-slp-vectorize')]
mpi_discovery_src = {'openmpi': files('job/discovery_pmix.c'),
  'mpich': files('job/discovery_pmi.c')}
mpi_export_map = meson.current_source_dir() / 'exports.map'
mpi_generator = [python, files('generate.py'), files('functions.ini'), '@OUTDIR@']

# Each MPI that is found, by pkg-config or else by the mpicc in PATH. That one is the default.
mpi_found = {}
mpicc = find_program('mpicc', required: false)
mpicc_words = []
if mpicc.found()
  shown = run_command(mpicc, '-show', check: false)
  mpicc_words = shown.returncode() == 0 ? shown.stdout().split() : []
endif
mpicc_is = ''
mpicc_args = []
mpicc_libdir = ''
foreach word : mpicc_words
  if word.startswith('-I')
    mpicc_args += ['-isystem', word.substring(2)]
  elif word.startswith('-L') and mpicc_libdir == ''
    mpicc_libdir = word.substring(2)
  endif
endforeach
if mpicc_words.length() > 0
  foreach name, macro : {'openmpi': 'OPEN_MPI', 'mpich': 'MPICH_NUMVERSION'}
    if cc.has_header_symbol('mpi.h', macro, args: mpicc_args)
      mpicc_is = name
    endif
  endforeach
endif

mpi_order = mpicc_is == 'mpich' ? ['mpich', 'openmpi'] : ['openmpi', 'mpich']
foreach name : get_option('mpi').allowed() ? mpi_order : []
  module = {'openmpi': 'ompi-c', 'mpich': 'mpich'}[name]
  package = dependency(module, method: 'pkg-config', required: false)
  args = []
  if name == mpicc_is
    args = mpicc_args
    libdir = mpicc_libdir
  elif package.found()
    foreach word : run_command(find_program('pkg-config'), '--cflags-only-I', module,
        check: true).stdout().split()
      args += ['-isystem', word.substring(2)]
    endforeach
    libdir = package.get_variable('libdir', default_value: '')
  else
    continue
  endif
  # Open MPI still has the functions that MPI 3 removed, and old programs still call them.
  args += ['-DOMPI_OMIT_MPI1_COMPAT_DECLS=0', '-DTF_MPI_LIBDIR="@0@"'.format(libdir)]
  mpi_generate = [mpi_generator, name, cc.cmd_array(), args]
  subdir(name)
  mpi_found += {name: {'args': args, 'generated': [mpi_generated, mpi_discovery_src[name]],
    'include': include_directories(name)}}
endforeach
if get_option('mpi').enabled() and mpi_found.keys().length() == 0
  error('-Dmpi=enabled, but neither Open MPI nor MPICH was found')
endif
