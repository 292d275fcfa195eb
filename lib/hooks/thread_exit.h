/* Ends the open calls of a thread that exits, and frees its location for the next thread. */
#ifndef TF_HOOKS_THREAD_EXIT_H
#define TF_HOOKS_THREAD_EXIT_H

/* Before tf_record_setup. */
void tf_thread_exit_init(void);

#endif
