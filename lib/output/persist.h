/* TRACEFIT_PERSIST: the buffer is a mapped file, which outlives SIGKILL. The process holds a lock
 * on it (flock) for as long as it lives. */
#ifndef TF_OUTPUT_PERSIST_H
#define TF_OUTPUT_PERSIST_H

/* Makes `directory` if need be, and an empty file of a new name in it. Returns the open file, or -1
 * with errno. It may be closed once it is mapped. */
int tf_persist_create(const char *directory);

/* Removes the file, if there is one. Async-signal-safe. */
void tf_persist_remove(void);

#endif
