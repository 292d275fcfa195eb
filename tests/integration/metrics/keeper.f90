! Allocates a pointer anew at each step.
module fields
  implicit none
  real(8), pointer :: flux(:)
contains
  subroutine update_flux()
    allocate (flux(131072))
    flux = 1
  end subroutine
end module

program keeper
  use fields
  use iso_c_binding
  implicit none
  interface
    subroutine usleep(us) bind(c)
      import
      integer(c_int), value :: us
    end subroutine
  end interface
  integer :: step
  do step = 1, 60
    call update_flux()
    call usleep(15000)
  end do
end program
