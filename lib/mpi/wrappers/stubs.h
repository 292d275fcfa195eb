/* The ways into the MPI layer, and from there into the MPI library.
 *
 *   MPI_Comm_rank   a stub: the call is a region and no more
 *   MPI_Send        a wrapper with code of its own: see call.h
 *   mpi_send_       a stub that calls the library's Fortran binding. That converts the handles and
 *                   calls MPI_Send or PMPI_Send, where the call is then recorded as from C.
 *   PMPI_Send       a stub that leads to MPI_Send for a Fortran binding and for a wrapper in front
 *                   of us, and else to the library
 *   pmpi_send_      as mpi_send_, unless it is called by a tool behind us
 *
 * Every parameter of MPI is an integer or a pointer, and takes one register or stack slot. All
 * symbols take and pass on whole words, so a program that uses another MPI, with handles of other
 * sizes, comes to no harm. */
#ifndef TF_MPI_WRAPPERS_STUBS_H
#define TF_MPI_WRAPPERS_STUBS_H

#include <stdbool.h>

#include "arch/compiler.h"
#include "functions.h"
#include "image/vocabulary.h"

typedef uintptr_t tf_word;
typedef void tf_code(void);

/* A stub passes its `count` arguments in an array of one of these sizes. */
#define TF_MPI_MIN_WORDS 6
#define TF_MPI_MAX_WORDS 18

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

enum { TF_MPI_HAS_CODE = 1, TF_MPI_POLLS = 2, TF_MPI_CALLS_BACK = 4 };

struct tf_mpi_description {
    const char *profiling_name; /* its own name starts at the second letter */
    tf_code *wrapper;
    uint8_t class_;
    uint8_t role;
    uint8_t flags;
};

extern TF_HIDDEN const struct tf_mpi_description tf_mpi_descriptions[TF_MPI_N];

/* Patterns for the functions that are left out on purpose, without MPI_. The last is null. */
extern TF_HIDDEN const char *const tf_mpi_skipped[];

/* It needs no relocation, so those that are never called take no memory. */
struct tf_mpi_procedure {
    tf_code *next;
    uint16_t id;
    char symbol[54];
};

tf_word tf_mpi_call_plain(enum tf_mpi_id id, struct tf_mpi_site site, unsigned count,
                          const tf_word *words);
tf_word tf_mpi_call_profiling(enum tf_mpi_id id, struct tf_mpi_site site, unsigned count,
                              const tf_word *words);
tf_word tf_mpi_call_fortran(struct tf_mpi_procedure *procedure, struct tf_mpi_site site,
                            unsigned count, const tf_word *words);

#endif
