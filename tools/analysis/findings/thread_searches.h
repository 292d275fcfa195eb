/* The three searches that threads.c runs. */
#ifndef TF_FINDINGS_THREAD_SEARCHES_H
#define TF_FINDINGS_THREAD_SEARCHES_H

#include "analysis/findings/thread_losses.h"

void tf_find_contended_locks(struct tf_thread_search *search);
void tf_find_uneven_threads(struct tf_thread_search *search);
void tf_find_serial_stretches(struct tf_thread_search *search);

#endif
