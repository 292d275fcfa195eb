/* The flush library, which brings OTF2, libdw and the demangler. It is loaded only when needed, and
 * privately, so that the program neither pays for those nor sees them: linked, they would cost
 * every start, and could clash with the program's own versions. This is dlopen with RTLD_LOCAL. A
 * separate process could not reach the other ranks, as the flush does through MPI. */
#ifndef TF_LOADER_FLUSH_LIBRARY_H
#define TF_LOADER_FLUSH_LIBRARY_H

/* The address of `name` in it. Null, after saying why, if it cannot be had. */
void *tf_flush_library_symbol(const char *name);

#define TF_FLUSH_FUNCTION(function) ((__typeof__(function) *)tf_flush_library_symbol(#function))

#endif
