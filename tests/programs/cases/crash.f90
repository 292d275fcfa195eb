! gfortran's runtime prints a backtrace for this, and raises the signal again.
program crash
  implicit none
  integer, pointer, volatile :: nowhere => null()
  nowhere = 1
end program crash
