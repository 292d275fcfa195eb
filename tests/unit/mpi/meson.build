# The layer's tables against a model of MPI. Only its header is used.
mpi = mpi_found[mpi_layers.keys()[0]]
tables = '../../../lib/mpi/tables'
mpi_test = declare_dependency(compile_args: [mpi['args'], '-UTF_ASSERTIONS', '-DTF_ASSERTIONS=1'],
  include_directories: mpi['include'], sources: mpi['generated'][0][0], dependencies: fake_recorder)
counted = static_library('counted-mpi-tables', tables / 'channels.c', tables / 'memory.c',
  tables / 'queues.c', tables / 'receives.c', tables / 'requests.c', dependencies: mpi_test,
  c_args: '-fsanitize-coverage=trace-pc')
test('mpi-receives',
  executable('mpi-receives', 'receives_test.c', 'model.c', unit_main, link_with: counted,
    dependencies: [mpi_test, check_dep]),
  env: dormant, suite: 'unit', timeout: 300)
