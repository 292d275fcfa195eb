! Particles in a ring, with the physics in small procedures. Some of those are inlined.
module physics
  implicit none
contains
  pure real(8) function wrapped(distance)
    real(8), intent(in) :: distance
    wrapped = distance - 1000 * floor(distance / 1000 + 0.5d0)
  end function

  pure real(8) function spring(distance)
    real(8), intent(in) :: distance
    spring = (distance - 1) + 0.1d0 * (distance - 1)**3
  end function

  subroutine drag(speed, force)
    real(8), intent(in) :: speed
    real(8), intent(inout) :: force
    force = force - 1d-4 * tanh(speed) * exp(-speed**2) + 1d-6 * log(2 + abs(speed))
  end subroutine

  subroutine find_forces(x, v, f)
    real(8), intent(in) :: x(:), v(:)
    real(8), intent(out) :: f(:)
    integer :: i, n
    n = size(x)
    do i = 1, n
      f(i) = spring(wrapped(x(mod(i, n) + 1) - x(i))) - spring(wrapped(x(i) - x(mod(i + n - 2, n) + 1)))
      call drag(v(i), f(i))
    end do
  end subroutine
end module

program ring
  use physics
  implicit none
  real(8) :: x(1000), v(1000), f(1000)
  integer :: i, step
  x = [(i + 0.1d0 * sin(real(i, 8)), i = 1, 1000)]
  v = 0
  do step = 1, 400000
    call find_forces(x, v, f)
    call move()
  end do
  print *, sum(v**2)
contains
  subroutine move()
    v = v + 0.01d0 * f
    x = x + 0.01d0 * v
  end subroutine
end program
