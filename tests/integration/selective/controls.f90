include 'tracefit.f90'

program controls
  use tracefit
  implicit none
  character(20) :: padded = 'solve'
  character(4096) :: directory
  integer :: i, before, status

  call tracefit_set_level(TRACEFIT_COUNT, before)
  if (before /= TRACEFIT_FULL) error stop 1
  call tracefit_rule('step', 'full = 2; annotate = 3', status)
  if (status /= 0) error stop 2
  do i = 1, 4
    call tracefit_iteration('step')
    if (i == 2 .neqv. tracefit_get_level() == TRACEFIT_FULL) error stop 3
    call tracefit_begin(padded)
    call tracefit_marker('here')
    call tracefit_counter('integer', i)
    call tracefit_counter('real', 0.5 * i)
    call tracefit_counter('double', 0.25d0 * i)
    call tracefit_end('solve')
  end do
  call tracefit_end('step')
  call tracefit_snapshot(directory, status)
  if (status /= 0) error stop 4
  print '(a)', trim(directory)
end program
