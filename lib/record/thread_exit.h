/* Ends the open calls of a thread that exits, and frees its location for the next thread. */
#ifndef TF_RECORD_THREAD_EXIT_H
#define TF_RECORD_THREAD_EXIT_H

void tf_thread_exit_init(void);

#endif
