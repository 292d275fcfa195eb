! The same calls through each of the three Fortran bindings. bindings.py makes them from Python.
program bindings
#if defined(F08)
  use mpi_f08
  implicit none
  type(MPI_Comm) :: comm
  type(MPI_Request) :: requests(2)
#else
#if defined(MODULE)
  use mpi
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  integer :: comm, requests(2)
#endif
  integer :: rank, other, error, length, key
  integer :: numbers(4), received(4), counts(2), places(2)
  integer(MPI_ADDRESS_KIND) :: value
  logical :: found
  character(MPI_MAX_OBJECT_NAME) :: name

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  other = 1 - rank
  call MPI_Comm_split(MPI_COMM_WORLD, 0, other, comm, error)
  call MPI_Comm_set_name(comm, 'swapped', error)
  call MPI_Comm_get_name(comm, name, length, error)
  if (name(1:length) /= 'swapped') error stop 'name'
  key = MPI_TAG_UB
  call MPI_Comm_get_attr(MPI_COMM_WORLD, key, value, found, error)
  if (.not. found .or. value < 32767) error stop 'attribute'

  numbers = rank + 1
  call MPI_Irecv(received, 4, MPI_INTEGER, MPI_ANY_SOURCE, 3, comm, requests(1), error)
  call MPI_Issend(numbers, 1 + rank, MPI_INTEGER, rank, 3, comm, requests(2), error)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  call MPI_Waitall(0, requests, MPI_STATUSES_IGNORE, error)
  call MPI_Sendrecv(numbers, 3, MPI_INTEGER, other, 4, received, 4, MPI_INTEGER, other, 4, &
                    MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
  call MPI_Allreduce(MPI_IN_PLACE, numbers, 4, MPI_INTEGER, MPI_SUM, comm, error)
  if (any(numbers /= 3)) error stop 'sum'
  counts = 1
  places = [0, 1]
  call MPI_Gatherv(numbers, 1, MPI_INTEGER, received, counts, places, MPI_INTEGER, 0, comm, error)
  call MPI_Comm_free(comm, error)
  call MPI_Finalize(error)
end program
