if mpi_layers.keys().length() > 0
  pytest_parts += 'mpi'
endif
