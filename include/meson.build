install_headers('tracefit.h', 'tracefit.f90')
