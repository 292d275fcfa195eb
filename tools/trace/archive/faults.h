/* What can be wrong with a trace. Whoever finds a fault counts it here and goes on. */
#ifndef TF_TRACE_FAULTS_H
#define TF_TRACE_FAULTS_H

#include <stdbool.h>
#include <stdint.h>

#define TF_FAULTS(X)                                                                               \
    X(FILE, "unreadable")                                                                          \
    X(CLOCK, "clock")                                                                              \
    X(DEFINITION, "definition")                                                                    \
    X(LAYOUT, "definition order")                                                                  \
    X(REFERENCE, "undefined reference")                                                            \
    X(COUNT, "event count")                                                                        \
    X(TIME, "time")                                                                                \
    X(NESTING, "nesting")                                                                          \
    X(RANK, "bad rank")                                                                            \
    X(REQUEST, "request")                                                                          \
    X(UNMATCHED, "unmatched message")                                                              \
    X(SIZE, "message size")                                                                        \
    X(CAUSALITY, "causality")                                                                      \
    X(COLLECTIVE, "collective")                                                                    \
    X(TEAM, "thread team")                                                                         \
    X(LOCK, "lock")                                                                                \
    X(SUMMARY, "summary")

#define TF_ENUMERATOR(id, name) TF_FAULT_##id,
enum tf_fault { TF_FAULTS(TF_ENUMERATOR) TF_FAULT_N };
#undef TF_ENUMERATOR

struct tf_faults {
    uint64_t counts[TF_FAULT_N];
    bool tolerated[TF_FAULT_N]; /* a warning only */
    uint64_t listed;            /* how many of each kind are printed to standard output */
};

const char *tf_fault_name(enum tf_fault kind);

/* Counts a fault, and says whether it is one of those to print. */
bool tf_fault_count(struct tf_faults *faults, enum tf_fault kind);
__attribute__((format(printf, 3, 4))) void
tf_fault_print(const struct tf_faults *faults, enum tf_fault kind, const char *format, ...);

/* The arguments are evaluated only if the fault is printed. */
#define TF_FAULT(faults, kind, ...)                                                                \
    (tf_fault_count(faults, TF_FAULT_##kind)                                                       \
         ? tf_fault_print(faults, TF_FAULT_##kind, __VA_ARGS__)                                    \
         : (void)0)

/* Without those that are tolerated. */
uint64_t tf_fault_total(const struct tf_faults *faults);

#endif
