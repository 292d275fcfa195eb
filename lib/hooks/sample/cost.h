/* What a sample costs, and so how many the budget allows. Outside its handler that is the
 * interrupt, and the kernel's work to deliver a signal and to return from it. In a virtual machine
 * that is most of the cost. */
#ifndef TF_HOOKS_SAMPLE_COST_H
#define TF_HOOKS_SAMPLE_COST_H

#include "arch/compiler.h"

extern TF_HIDDEN uint64_t tf_signal_ns;

/* Sets it, in under 2 ms. The handler of `signal` must do nothing meanwhile. */
void tf_signal_measure(int signal);

/* The handler has taken this long for one. Async-signal-safe. */
void tf_sample_cost_add(uint64_t ticks);

/* The period for TRACEFIT_SAMPLE_PERIOD=auto, as of now. One caller at a time. */
uint64_t tf_affordable_period_ns(void);

#endif
