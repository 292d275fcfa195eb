# A folder of its own for this MPI's generated files.
mpi_generated = custom_target('openmpi-wrappers', command: mpi_generate,
  output: ['functions.h', 'stubs.c', 'wrappers.c'])
