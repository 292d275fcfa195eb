/* Takes a demangled C++ name apart, to shorten it. */
#ifndef TF_COMMON_CXX_NAME_H
#define TF_COMMON_CXX_NAME_H

#include <stddef.h>

/* The first `length` bytes of `name` without parameters, template arguments and a return type, and
 * without as many of its outer scopes as keep it from fitting in `width` bytes. The function's own
 * name stays whole, as does a construct's "omp for @ " before it. To be freed. */
char *tf_bare_cxx_name(const char *name, size_t length, size_t width);

#endif
