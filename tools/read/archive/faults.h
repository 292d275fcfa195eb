/* What can be wrong with a trace. Whoever finds a fault counts it here and goes on. */
#ifndef TF_ARCHIVE_FAULTS_H
#define TF_ARCHIVE_FAULTS_H

#include <stdbool.h>
#include <stdint.h>

/* X(identifier, name, whether OTF2's readers cope with it). Those that they cope with are faults
 * in a trace of tracefit's, and warnings in any other. */
#define TF_FAULTS(X)                                                                               \
    X(FILE, "unreadable", false)                                                                   \
    X(CLOCK, "clock", false)                                                                       \
    X(DEFINITION, "definition", false)                                                             \
    X(REPEAT, "definition", true)                                                                  \
    X(LAYOUT, "definition order", true)                                                            \
    X(REFERENCE, "undefined reference", false)                                                     \
    X(COUNT, "event count", true)                                                                  \
    X(TIME, "time", false)                                                                         \
    X(RANGE, "time", true)                                                                         \
    X(NESTING, "nesting", false)                                                                   \
    X(TASK_NESTING, "nesting", true)                                                               \
    X(RANK, "bad rank", false)                                                                     \
    X(REQUEST, "request", false)                                                                   \
    X(INACTIVE_REQUEST, "request", true)                                                           \
    X(UNMATCHED, "unmatched message", false)                                                       \
    X(SIZE, "message size", false)                                                                 \
    X(CAUSALITY, "causality", true)                                                                \
    X(COLLECTIVE, "collective", false)                                                             \
    X(TEAM, "thread team", false)                                                                  \
    X(TEAM_TIME, "thread team", true)                                                              \
    X(LOCK, "lock", false)                                                                         \
    X(LOCK_TIME, "lock", true)                                                                     \
    X(SUMMARY, "summary", false)

#define TF_ENUMERATOR(id, ...) TF_FAULT_##id,
enum tf_fault { TF_FAULTS(TF_ENUMERATOR) TF_FAULT_N };
#undef TF_ENUMERATOR

struct tf_faults;

/* Gets the description of the first `most` faults of each kind, as they are found. */
struct tf_fault_listener {
    uint64_t most;
    void (*found)(const struct tf_faults *faults, enum tf_fault kind, const char *text);
};

struct tf_faults {
    uint64_t counts[TF_FAULT_N];
    bool tolerated[TF_FAULT_N];               /* a warning only */
    const struct tf_fault_listener *listener; /* or null */
};

const char *tf_fault_name(enum tf_fault kind);

/* Makes warnings of the kinds that readers cope with. */
void tf_faults_tolerate_harmless(struct tf_faults *faults);

/* Counts a fault, and says whether the listener is to hear of it. */
bool tf_fault_count(struct tf_faults *faults, enum tf_fault kind);
__attribute__((format(printf, 3, 4))) void
tf_fault_describe(const struct tf_faults *faults, enum tf_fault kind, const char *format, ...);

/* The arguments are evaluated only if the listener is to hear of the fault. */
#define TF_FAULT(faults, kind, ...)                                                                \
    (tf_fault_count(faults, TF_FAULT_##kind)                                                       \
         ? tf_fault_describe(faults, TF_FAULT_##kind, __VA_ARGS__)                                 \
         : (void)0)

/* Without those that are tolerated. */
uint64_t tf_fault_total(const struct tf_faults *faults);

#endif
