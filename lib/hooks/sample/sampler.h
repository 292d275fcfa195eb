/* Gives every thread a timer, and turns its signals into samples.
 *
 * The signal is SIGURG, or SIGWINCH if that is taken. Programs seldom use them, debuggers let them
 * pass, and by default they are ignored, so one that is on its way at an exec does no harm. */
#ifndef TF_HOOKS_SAMPLE_SAMPLER_H
#define TF_HOOKS_SAMPLE_SAMPLER_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

#if TF_LIBUNWIND
/* The signal that must stay unblocked, or 0 while nothing is sampled. */
int tf_sampler_signal(void);

/* Whether the calling thread is taking a sample or finding a call's callers. All signals are
 * blocked then, and must stay so. */
bool tf_sampler_unwinds(void);

/* The program is about to set `handler`. If that is for our signal, sampling moves to the other
 * first, or ends. */
void tf_sampler_yield_signal(int signal, sighandler_t handler);

/* The program is about to give the calling thread a signal stack that a signal's frame does not
 * fit. The thread's sampling ends. */
void tf_sampler_mind_small_stack(void);

/* Starts a thread with `create`, and samples it from its first instruction. */
int tf_sampler_create(__typeof__(pthread_create) *create, pthread_t *thread,
                      const pthread_attr_t *attributes, void *(*routine)(void *), void *argument);
#else
#define tf_sampler_signal() 0
#define tf_sampler_yield_signal(signal, handler) ((void)0)
#define tf_sampler_mind_small_stack() ((void)0)
#define tf_sampler_create(create, ...) create(__VA_ARGS__)
#endif

#endif
