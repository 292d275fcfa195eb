/* Why a process ended early, and where its threads were: the table at sections[TF_SECTION_ENDING].
 *
 * The stacks hold for the states TF_IMAGE_DIED and TF_IMAGE_SNAPSHOT, and the rest for the first
 * only. In any other image the table is left over from a snapshot or a provisional dump. */
#ifndef TF_IMAGE_ENDING_H
#define TF_IMAGE_ENDING_H

#include <stdbool.h>
#include <stddef.h>

#include "image/format.h"

/* X(identifier, the word in the outputs). Append only. */
#define TF_CAUSES(X)                                                                               \
    X(UNKNOWN, "unknown")                                                                          \
    X(SIGNAL, "signal")                                                                            \
    X(MPI_ABORT, "MPI_Abort")                                                                      \
    X(EXIT, "exit")                                                                                \
    X(EXEC, "exec")             /* or daemon: it goes on, but is not traced */                     \
    X(FINALIZE, "MPI_Finalize") /* it got there, but other ranks could not help write the trace */

#define TF_ENUMERATOR(id, word) TF_CAUSE_##id,
enum tf_cause { TF_CAUSES(TF_ENUMERATOR) TF_CAUSE_N };
#undef TF_ENUMERATOR

static inline const char *tf_cause_name(unsigned cause)
{
#define TF_WORD(id, word) word,
    static const char *const words[] = {TF_CAUSES(TF_WORD)};
#undef TF_WORD
    return words[cause < TF_CAUSE_N ? cause : TF_CAUSE_UNKNOWN];
}

/* The status of an exit that did not tell it. */
#define TF_NO_STATUS INT32_MIN

enum tf_signal_flags {
    TF_SIGNAL_IS_FAULT = 1, /* an instruction caused it, and `address` is set */
    TF_SIGNAL_OVERFLOWED = 2,
    TF_SIGNAL_IS_OWN = 4, /* the process sent it to itself */
};

struct tf_signal {
    uint64_t time;
    uint64_t address;
    uint32_t number; /* 0 for none */
    int32_t code;    /* si_code */
    uint32_t sender; /* a process id, or 0 for the kernel */
    uint32_t flags;
    char sender_name[16];
};

/* A frame is one word: an address inside the instruction that the function is at, and these. */
#define TF_FRAME_ENTERED                                                                           \
    (UINT64_C(1) << 63) /* its first address: it has jumped to the one before */
#define TF_FRAME_AFTER_GAP (UINT64_C(1) << 62)   /* frames before it are left out */
#define TF_FRAME_INTERRUPTED (UINT64_C(1) << 61) /* by a signal, whose handler is before it */
#define TF_FRAME_ADDRESS_MASK (TF_FRAME_INTERRUPTED - 1)

struct tf_stored_stack {
    uint32_t tid;
    uint16_t count;
    uint16_t is_whole; /* it reaches the start of the thread */
    uint64_t frames[]; /* the innermost first */
};

struct tf_ending_table {
    uint16_t cause;          /* enum tf_cause */
    uint16_t is_provisional; /* the process went on, into a handler of its own */
    int32_t status;          /* of exit, or the code of MPI_Abort */
    uint32_t tid;            /* of the thread that ended the process */
    uint32_t words;          /* in `stacks` */
    uint64_t time;           /* when it began to end */
    uint64_t pc;             /* and where: its stack may go on from there, into a signal handler */
    /* With any other cause than TF_CAUSE_SIGNAL: the latest request to end, such as SIGTERM, that
     * a handler of the program's has taken. */
    struct tf_signal signal;
    uint64_t stacks[]; /* one struct tf_stored_stack after the other */
};

#endif
