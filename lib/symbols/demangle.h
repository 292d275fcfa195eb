/* Turns the symbols of C++, gfortran and flang into the names that their authors wrote. */
#ifndef TF_SYMBOLS_DEMANGLE_H
#define TF_SYMBOLS_DEMANGLE_H

#include <stdbool.h>
#include <stddef.h>

/* Returns text to free, or null if `symbol` is best shown as it is. An external Fortran procedure
 * looks like a C function that ends in an underscore: `fortran` says that it is one. */
char *tf_demangle(const char *symbol, bool fortran);

/* Whether the result depends on `fortran`. */
bool tf_may_be_fortran(const char *symbol);

/* The length of `symbol` without the suffixes that GCC gives to a whole copy of a function: 1 for
 * "f.constprop.0.isra.0". A part, such as "f.part.0" or "f.cold", is no call of f and keeps its
 * own. */
size_t tf_original_length(const char *symbol);

#endif
