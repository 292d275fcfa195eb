/* The flush library, which brings OTF2, libdw and the demangler. It is loaded only when needed, and
 * privately, so that the program neither pays for those nor sees them. */
#ifndef TF_LOADER_FLUSH_LIBRARY_H
#define TF_LOADER_FLUSH_LIBRARY_H

/* The address of `name` in it. Null, after saying why, if it cannot be had. */
void *tf_plugin_function(const char *name);

#define TF_PLUGIN(function) ((__typeof__(function) *)tf_plugin_function(#function))

#endif
