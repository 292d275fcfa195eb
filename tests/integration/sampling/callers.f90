module steps
  use mpi
  implicit none
contains
  subroutine meet(times)
    integer, intent(in) :: times
    integer :: i, error
    do i = 1, times
      call MPI_Barrier(MPI_COMM_WORLD, error)
    end do
  end subroutine
end module

program callers
  use steps
  implicit none
  integer :: error
  call MPI_Init(error)
  call meet(5 + command_argument_count())
  call MPI_Finalize(error)
end program
