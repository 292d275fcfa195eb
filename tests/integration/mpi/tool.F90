! Wrappers in Fortran, for the calls of bindings.F90.
subroutine MPI_Issend(buffer, count, type, peer, tag, comm, request, error)
  integer :: buffer(*), count, type, peer, tag, comm, request, error
  print '(a)', 'tool:issend'
  call PMPI_Issend(buffer, count, type, peer, tag, comm, request, error)
end subroutine

subroutine MPI_Comm_rank(comm, rank, error)
  integer :: comm, rank, error
  call PMPI_Comm_rank(comm, rank, error)
end subroutine

subroutine MPI_Init(error)
  integer :: error
  call PMPI_Init(error)
end subroutine

subroutine MPI_Finalize(error)
  integer :: error
  print '(a)', 'tool:finalize'
  call PMPI_Finalize(error)
end subroutine
