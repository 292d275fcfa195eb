! A contained procedure gets the frame of its host in a register, which GCC saves around the hook.
subroutine host(total)
  integer :: total, step
  do step = 1, 3
    call inner()
    call leaf(total)
  end do
contains
  subroutine inner()
    total = total + step
    call leaf(total)
    total = total * 2
  end subroutine
end subroutine

subroutine leaf(total)
  integer :: total
  total = total + 1
end subroutine

program contained
  integer :: total = 0
  call host(total)
  print '(i0)', total
end program
