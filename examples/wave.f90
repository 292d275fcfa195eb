! A wave on a string, in pieces for MPI ranks, each worked on by OpenMP threads.
!
!   tracefit cc mpifort -O2 -g -fopenmp wave.f90 -o wave
!   mpirun -n 2 ./wave [STEPS]
module piece
  use mpi_f08
  implicit none
  integer, parameter :: points = 20000
  real(8), parameter :: courant = 0.5d0
  real(8) :: height(0:points + 1) = 0, speed(points) = 0
  integer :: rank, ranks, left, right

contains

  subroutine pluck()
    integer :: i
    real(8) :: place
    left = merge(rank - 1, MPI_PROC_NULL, rank > 0)
    right = merge(rank + 1, MPI_PROC_NULL, rank + 1 < ranks)
    do i = 1, points
      place = (rank + (i - 0.5d0) / points) / ranks
      height(i) = exp(-200 * (place - 0.4d0)**2)
    end do
  end subroutine

  subroutine exchange_ends()
    call MPI_Sendrecv(height(1), 1, MPI_DOUBLE_PRECISION, left, 0, height(points + 1), 1, &
                      MPI_DOUBLE_PRECISION, right, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call MPI_Sendrecv(height(points), 1, MPI_DOUBLE_PRECISION, right, 1, height(0), 1, &
                      MPI_DOUBLE_PRECISION, left, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  end subroutine

  subroutine advance()
    integer :: i
    !$omp parallel
    !$omp do
    do i = 1, points
      speed(i) = speed(i) + courant**2 * (height(i - 1) - 2 * height(i) + height(i + 1))
    end do
    !$omp do
    do i = 1, points
      height(i) = height(i) + speed(i)
    end do
    !$omp end parallel
  end subroutine

  real(8) function highest()
    real(8) :: peak
    peak = maxval(height(1:points))
    call MPI_Allreduce(MPI_IN_PLACE, peak, 1, MPI_DOUBLE_PRECISION, MPI_MAX, MPI_COMM_WORLD)
    highest = peak
  end function
end module

program wave
  use piece
  implicit none
  integer :: steps = 5000, step, provided, fault = 0
  real(8) :: peak = 0
  character(32) :: word

  if (command_argument_count() > 0) then
    call get_command_argument(1, word)
    read (word, *, iostat=fault) steps
  end if
  if (fault /= 0 .or. steps < 1) error stop 'usage: wave [STEPS]'

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call pluck()
  do step = 1, steps
    call exchange_ends()
    call advance()
    if (mod(step, 20) == 0 .or. step == steps) peak = highest()
  end do
  if (rank == 0) print '(a, i0, a, f12.9)', 'highest point after ', steps, ' steps: ', peak
  call MPI_Finalize()
end program
