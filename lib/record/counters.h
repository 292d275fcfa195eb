/* Bare counters for throttled functions: an increment in place of the hooks, which costs six
 * cycles or less. Each thread has counters of its own, and the monitor thread reads them. */
#ifndef TF_RECORD_COUNTERS_H
#define TF_RECORD_COUNTERS_H

#define TF_COUNTER_SLOTS 4096

/* The region of a function with a static chain, such as a contained procedure of Fortran, has an
 * address this far after the end of its entry sled: see hooks/sled.c. */
#define TF_NESTED_SHIFT 2

#ifndef __ASSEMBLER__
#include "arch/registers.h"

#define TF_MAX_COUNTED (TF_COUNTER_SLOTS / 4 * 3)
#define TF_NO_COUNTER TF_COUNTER_SLOTS

/* A location gets them at its first counted call. Only the pages that are written take memory. */
struct tf_call_counters {
    uint32_t calls[TF_COUNTER_SLOTS]; /* they wrap */
    uint32_t read[TF_COUNTER_SLOTS];  /* the monitor thread's: what it last found in `calls` */
};

/* Those of the thread's location, or null until its first counted call there. */
extern TF_HIDDEN _Thread_local struct tf_call_counters *tf_own_counters
    __attribute__((tls_model("initial-exec")));

/* By slot, the address of each function's region: open addressing with linear probing. Nothing is
 * ever removed. */
extern TF_HIDDEN uintptr_t tf_counted[TF_COUNTER_SLOTS];

/* The slot of the function whose region has this address, or TF_NO_COUNTER. */
unsigned tf_counter_find(uintptr_t address);

/* The same, but it adds the function unless there are TF_MAX_COUNTED. One caller at a time. */
unsigned tf_counter_add(uintptr_t address);

/* Sets tf_own_counters if it can. A thread that calls only throttled functions gets its location
 * here. */
TF_KEEPS_REGISTERS void tf_provide_counters(void);

/* What an entry sled calls in place of its hook. It knows the function by its return address. */
TF_KEEPS_REGISTERS void tf_count_sled(void);
TF_KEEPS_REGISTERS void tf_count_sled_slowly(void); /* if the thread has no counters yet */

/* The same for a muted function. */
TF_HIDDEN void tf_count_muted(uintptr_t function);
#endif

#endif
