install_headers('tracefit.h')
