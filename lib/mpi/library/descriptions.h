/* What the layer knows of each MPI function, from functions.ini. It does without mpi.h, whose
 * prototypes would clash with the stubs'. */
#ifndef TF_MPI_LIBRARY_DESCRIPTIONS_H
#define TF_MPI_LIBRARY_DESCRIPTIONS_H

#include <stdbool.h>

#include "arch/compiler.h"
#include "functions.h"
#include "image/vocabulary.h"

#define TF_MPI_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

typedef uintptr_t tf_word; /* any argument or result of an MPI function */
typedef void tf_code(void);

/* Where a call came from. */
struct tf_mpi_site {
    uintptr_t sp;
    uintptr_t caller;
};
#define TF_MPI_SITE                                                                                \
    ((struct tf_mpi_site){TF_FRAME_ADDRESS(), (uintptr_t)__builtin_return_address(0)})

/* Exports `function` under a version that is not the default. The dynamic loader binds to it, but
 * the linker does not: --as-needed must not drop the Fortran libraries, whose common blocks give
 * MPI_IN_PLACE its meaning. Nor does dlsym find it. */
#define TF_MPI_UNLINKABLE(function, symbol)                                                        \
    __asm__(".symver " #function ", " symbol "@TRACEFIT_MPI")

/* HAS_CODE: functions.ini gives it a wrapper. MAY_WAIT: it communicates or uses a file. The others
 * are the keys of those names there. */
enum { TF_MPI_HAS_CODE = 1, TF_MPI_POLLS = 2, TF_MPI_CALLS_BACK = 4, TF_MPI_MAY_WAIT = 8 };

struct tf_mpi_description {
    const char *profiling_name; /* its own name starts at the second letter */
    uint8_t class_;
    uint8_t role;
    uint8_t flags;
};

extern TF_HIDDEN const struct tf_mpi_description tf_mpi_descriptions[TF_MPI_N];

/* Patterns for the functions that are left out on purpose, without MPI_. The last is null. */
extern TF_HIDDEN const char *const tf_mpi_skipped[];

#endif
