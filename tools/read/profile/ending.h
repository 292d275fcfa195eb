/* How a rank ended, and where its threads were then. */
#ifndef TF_PROFILE_ENDING_H
#define TF_PROFILE_ENDING_H

#include <stdbool.h>

#include "common/memory.h"
#include "image/ending.h"

enum tf_frame_owner {
    TF_OWNER_USER,     /* the program, and any library that is none of the following */
    TF_OWNER_SYSTEM,   /* the C library, a runtime, or a header of the system */
    TF_OWNER_MPI,      /* MPI, and all that it has called */
    TF_OWNER_TRACEFIT, /* our own code */
};

/* The profile owns its texts. They are never null, and equal ones have one address. */
struct tf_profile_frame {
    const char *name;   /* "FILE+0xOFFSET" if it has none */
    const char *module; /* the file name of its executable or library, or "" */
    const char *file;   /* with `line`: the statement that it is at; "" and 0 if that is unknown */
    uint32_t line;
    uint32_t function; /* for a frame of the user's, its place in the profile; else TF_NONE */
    enum tf_frame_owner owner;
    bool inlined;     /* into the next frame */
    bool recorded;    /* it is an open call that a hook saw, and so has no line */
    bool after_gap;   /* frames before it are left out, as in a deep recursion */
    bool interrupted; /* by a signal, whose handler is in the frames before it */
};

/* The innermost frame is the first. */
typedef TF_ARRAY(struct tf_profile_frame) tf_frame_list;

enum tf_rank_state {
    TF_RANK_FINISHED, /* or the trace does not say */
    TF_RANK_SNAPSHOT,
    TF_RANK_DIED,    /* it had the time to save its image */
    TF_RANK_KILLED,  /* without warning: its image is that of TRACEFIT_PERSIST */
    TF_RANK_MISSING, /* it left no image */
};

struct tf_profile_ending {
    enum tf_rank_state state;
    uint64_t time; /* when it began to end; if it was killed, its last sign of life */
    /* The rest is for a rank that died. */
    enum tf_cause cause;
    bool is_provisional; /* a handler of its own ran next, and no later image replaced this one */
    int32_t status;      /* of exit, or the code of MPI_Abort; or TF_NO_STATUS */
    uint32_t thread;     /* the index of the one that ended it, or TF_NONE */
    /* That thread's, from where it happened. For a rank that was killed, the main thread's. */
    tf_frame_list stack;
    /* The one that it died of; or with another cause, a request to end that it had handled. */
    struct {
        uint32_t number; /* or 0 */
        int32_t code;    /* si_code */
        uint64_t time;
        bool is_fault, overflowed;
        uint64_t address; /* of a fault */
        bool is_own;      /* it sent it to itself */
        uint32_t sender;  /* a process id, or 0 */
        char sender_name[16];
    } signal;
};

#endif
