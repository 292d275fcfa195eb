! Each kind of Fortran procedure, for the names that they get.
module physics
  implicit none
contains
  subroutine advance(x)
    real, intent(inout) :: x
    x = x + flux(x)
  end subroutine advance

  real function flux(x)
    real, intent(in) :: x
    flux = x / 2
  end function flux
end module physics

subroutine legacy(x)
  implicit none
  real, intent(inout) :: x
  x = x + 1
end subroutine legacy

program solver
  use physics
  implicit none
  external :: legacy
  real :: x
  integer :: i
  x = 1
  do i = 1, 3
    call advance(x)
  end do
  call legacy(x)
  call report()
contains
  subroutine report()
    print '(f5.3)', x
  end subroutine report
end program solver
