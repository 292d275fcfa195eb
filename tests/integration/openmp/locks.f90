module shared_sum
  use omp_lib
  implicit none
contains
  subroutine add_up(total)
    integer, intent(inout) :: total
    integer(omp_lock_kind) :: lock
    integer(omp_nest_lock_kind) :: nest
    call omp_init_lock(lock)
    call omp_init_nest_lock(nest)
    !$omp parallel num_threads(2)
    call omp_set_nest_lock(nest)
    call omp_set_lock(lock)
    total = total + omp_test_nest_lock(nest)
    call omp_unset_lock(lock)
    call omp_unset_nest_lock(nest)
    call omp_unset_nest_lock(nest)
    !$omp end parallel
  end subroutine
end module

program locks
  use shared_sum
  implicit none
  integer :: total = 0
  call add_up(total)
  print '(i0)', total
end program
