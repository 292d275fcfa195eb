/* Gives a thread a location at its first event: one that an ended thread has left, or a new one.
 * hooks/thread_exit.c takes it back. */
#ifndef TF_RECORD_CORE_LOCATION_H
#define TF_RECORD_CORE_LOCATION_H

#include <pthread.h>
#include <stdbool.h>

/* The pthread key whose destructor tells of a thread's exit. */
struct tf_exit_key {
    pthread_key_t key;
    bool exists;
};

extern struct tf_exit_key tf_exit_key;

/* The key's values. libc runs destructors in rounds, for as long as one sets a key again. */
enum tf_exit_stage { TF_EXIT_WITHOUT_EVENT = 1, TF_EXIT_FIRST_ROUND, TF_EXIT_SECOND_ROUND };

void tf_exit_key_set(enum tf_exit_stage stage);

/* Sets tf_self. It calls libc, and has the type that tf_call_preserving takes. `preferred` is null,
 * or the struct tf_thread_state to take if it is free. */
void tf_location_attach(void *preferred);

/* For a new thread that has a signal stack: frees that at its exit, also if it has had no event. */
void tf_location_expect_exit(void);

/* Updates the names of the threads that still run. Async-signal-safe. */
void tf_locations_read_names(void);

/* The same for one location, from any thread. */
struct tf_thread;
void tf_location_read_name(struct tf_thread *thread);

#endif
