/* The end of a process that runs no exit handlers, as with _exit. It may be in a signal handler, so
 * it leaves a crash dump and no trace. */
#ifndef TF_RUNTIME_ABRUPT_EXIT_H
#define TF_RUNTIME_ABRUPT_EXIT_H

/* `cause` is as for tf_dump_final. Async-signal-safe. It returns with all signals blocked. */
void tf_finish_abruptly(const char *cause);

#endif
