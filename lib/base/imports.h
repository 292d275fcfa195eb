/* Decides which function a library's calls by name reach, by writing to its GOT.
 *
 * The dynamic linker looks in the program first, and a program is free to have a variable `time` or
 * a function `clone`. Nothing plainer keeps our calls out of those:
 * - -Bsymbolic binds only a library's own definitions, and symbol versions do not help, since a
 *   definition without a version satisfies any.
 * - RTLD_DEEPBIND cannot be had for a library that is linked or preloaded, it splits a replaced
 *   malloc from libc's own uses of it, and the sanitisers refuse it.
 * - dlmopen brings a second libc, with a heap and a list of loaded objects of its own.
 * - Raw system calls would serve our code, but not OTF2, libdw, hwloc and libunwind. */
#ifndef TF_BASE_IMPORTS_H
#define TF_BASE_IMPORTS_H

#include <stdbool.h>

#include "arch/compiler.h"

/* Binds the library that holds `address` to itself and the libraries that it was linked with, past
 * the program and past preloaded wrappers. The allocator stays whichever the process uses, and so
 * do names with a leading underscore, which are not the program's to define. */
TF_EXPORT void tf_imports_bind(uintptr_t address);

/* dlopen with RTLD_LOCAL. Whatever that loads is bound in the same way. */
void *tf_library_open(const char *name, int flags);

/* For when libc comes before this library in the search order. Makes the objects that are loaded
 * now call our interposers wherever they would have called libc. Only from a constructor: no other
 * thread may be loading a library. */
void tf_imports_interpose(void);

bool tf_is_in_libc(const void *address);

#endif
