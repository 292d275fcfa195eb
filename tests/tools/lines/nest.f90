! As nest.c.
module grid
  implicit none
  integer, volatile :: extent = 600
contains
  function sweep(start) result(x)
    real(8), intent(in) :: start
    real(8) :: x
    integer :: i, j
    x = start
    do i = 1, extent ! outer
      do j = 1, extent ! inner
        x = x / (j + 1.5d0) / (x + 2.5d0) / (j + 3.5d0) + 1 ! hot
      end do
      x = x + extent ! last
    end do
  end function
end module

program nest
  use grid
  implicit none
  real(8) :: x, start, now
  x = 1
  call cpu_time(start)
  now = start
  do while (now - start < 0.06d0)
    x = sweep(x)
    call cpu_time(now)
  end do
  if (x < 0) stop 1
end program
