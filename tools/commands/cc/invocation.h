/* What one invocation of a compiler does, read from its arguments and response files. */
#ifndef TF_CC_INVOCATION_H
#define TF_CC_INVOCATION_H

#include <stdbool.h>

#include "common/words.h"
#include "launch/mpi.h"

struct tf_invocation {
    bool has_source; /* preprocessed or compiled; assembly does not count */
    bool compiles;
    bool links; /* an executable or a shared library */
    bool is_static;
    bool is_probe; /* a build system's own test program */
    bool asks_for_xray;
    bool sets_threshold;
    bool offloads;                  /* CUDA, HIP, SYCL or OpenMP, by clang's flags */
    struct tf_words openmp_targets; /* from -fopenmp-targets */
    bool may_offload;               /* OpenMP or OpenACC, for which GCC needs no further flag */
    bool preprocesses_apart;        /* in another process or an earlier invocation */
    char *host_compiler;            /* from nvcc's -ccbin, or null */
    enum tf_mpi mpi;                /* by the libraries that it names */
    struct tf_words mpi_libraries;  /* those, as the linker takes them */
    bool has_static_mpi;
    char *archive_of_hooks; /* a library with the program's own __cyg_profile_func_*, or null */
};

struct tf_invocation tf_invocation_read(char *const *arguments, bool is_nvcc);
void tf_invocation_free(struct tf_invocation *invocation);

#endif
