AC_INIT([project], [1])
AC_PROG_CC
AC_RUN_IFELSE([AC_LANG_PROGRAM()], [], [AC_MSG_ERROR([a probe did not run])])
AC_OUTPUT
