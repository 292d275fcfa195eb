/* Which compiler, and which MPI, is behind a command's name. */
#ifndef TF_CC_COMPILER_H
#define TF_CC_COMPILER_H

#include "common/words.h"
#include "launch/mpi.h"

enum tf_family { TF_FAMILY_OTHER, TF_FAMILY_GNU, TF_FAMILY_CLANG, TF_FAMILY_FLANG };

struct tf_compiler {
    enum tf_family family; /* for nvcc, that of its host compiler */
    bool is_nvcc;
    char host[PATH_MAX]; /* the compiler that nvcc links with */
    bool offloads;       /* without being told to, as hipcc does */
    enum tf_mpi mpi;     /* TF_MPI_UNKNOWN unless it is an MPI wrapper */
};

/* `command` is the compiler and its arguments. Starts a process only where names do not tell. */
struct tf_compiler tf_compiler_identify(char *const *command);

/* The compiler, with only those arguments that tell an MPI wrapper which compiler to run. */
struct tf_words tf_compiler_alone(char *const *command);

bool tf_is_nvcc(const char *name);

/* ccache and the like, which take a compiler as their first argument. */
bool tf_is_compiler_launcher(const char *name);

#endif
