! tracefit's user API for Fortran. tracefit.h describes each procedure; trailing blanks of a name
! do not count.
!
! The module holds interfaces only, so there is no object file to link. Compile it once with your
! compiler, or put "include 'tracefit.f90'" before the first program unit of one source file.
module tracefit
  use, intrinsic :: iso_c_binding, only: c_double, c_float, c_int, c_int64_t
  implicit none
  private

  public :: tracefit_begin, tracefit_end, tracefit_iteration, tracefit_marker, tracefit_counter
  public :: tracefit_set_level, tracefit_get_level, tracefit_rule, tracefit_snapshot

  integer(c_int), parameter, public :: TRACEFIT_OFF = 0, TRACEFIT_COUNT = 1, &
    TRACEFIT_ANNOTATE = 2, TRACEFIT_BURST = 3, TRACEFIT_FULL = 4, TRACEFIT_FORCEOFF = 5

  interface
    subroutine tracefit_begin(name)
      character(*), intent(in) :: name
    end subroutine

    subroutine tracefit_end(name)
      character(*), intent(in) :: name
    end subroutine

    subroutine tracefit_iteration(name)
      character(*), intent(in) :: name
    end subroutine

    subroutine tracefit_marker(name)
      character(*), intent(in) :: name
    end subroutine

    subroutine tracefit_set_level(level, before)
      import :: c_int
      integer(c_int), intent(in) :: level
      integer(c_int), intent(out), optional :: before
    end subroutine

    function tracefit_get_level() result(level)
      import :: c_int
      integer(c_int) :: level
    end function

    ! status is 0, or -1 after a failure.
    subroutine tracefit_rule(pattern, keys, status)
      import :: c_int
      character(*), intent(in) :: pattern, keys
      integer(c_int), intent(out), optional :: status
    end subroutine

    subroutine tracefit_snapshot(directory, status)
      import :: c_int
      character(*), intent(out), optional :: directory
      integer(c_int), intent(out), optional :: status
    end subroutine
  end interface

  interface tracefit_counter
    subroutine tracefit_counter_double(name, value)
      import :: c_double
      character(*), intent(in) :: name
      real(c_double), intent(in) :: value
    end subroutine

    subroutine tracefit_counter_float(name, value)
      import :: c_float
      character(*), intent(in) :: name
      real(c_float), intent(in) :: value
    end subroutine

    subroutine tracefit_counter_int(name, value)
      import :: c_int
      character(*), intent(in) :: name
      integer(c_int), intent(in) :: value
    end subroutine

    subroutine tracefit_counter_int64(name, value)
      import :: c_int64_t
      character(*), intent(in) :: name
      integer(c_int64_t), intent(in) :: value
    end subroutine
  end interface
end module tracefit
