module heat_flow
contains
  subroutine relax(x)
    real :: x
    call nested()
  contains
    subroutine nested()
      x = x / 2
    end subroutine
  end subroutine
end module

subroutine outside(x)
  real :: x
  x = x + 1
end subroutine

program demo
  use heat_flow
  real :: x = 1
  call relax(x)
  call outside(x)
end program
