#include "launch/mpi.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/command.h"
#include "launch/built.h"
#include "launch/installation.h"
#include "settings/text.h"

static const char *const names[] = {
    [TF_MPI_NONE] = "none", [TF_MPI_OPENMPI] = "openmpi", [TF_MPI_MPICH] = "mpich"};

bool tf_take_mpi(void *self, const char *text)
{
    enum tf_mpi *mpi = self;
    for (*mpi = TF_MPI_NONE; *mpi <= TF_MPI_MPICH; ++*mpi)
        if (tf_same_word(text, names[*mpi]))
            return true;
    tf_warn("bad value '%s' for --mpi; allowed: openmpi, mpich or none", text);
    return false;
}

enum tf_mpi tf_mpi_of_library(const char *path)
{
    const char *name = basename(path);
    if (tf_starts_with(name, "libmpich.") || tf_starts_with(name, "libmpichfort.") ||
        tf_starts_with(name, "libmpichcxx.") || tf_starts_with(name, "libmpifort."))
        return TF_MPI_MPICH;
    if (tf_starts_with(name, "libmpi_mpifh.") || tf_starts_with(name, "libmpi_usempi") ||
        tf_starts_with(name, "libmpi_cxx."))
        return TF_MPI_OPENMPI;
    if (!tf_starts_with(name, "libmpi.so") && strcmp(name, "libmpi.a") != 0)
        return TF_MPI_UNKNOWN;

    /* Both may be called libmpi. MPICH and those that share its ABI have the version 12. */
    char real[PATH_MAX];
    if (realpath(path, real))
        path = real;
    if (strstr(path, "libmpi.so.40"))
        return TF_MPI_OPENMPI;
    if (strstr(path, "libmpi.so.12") || strstr(path, "mpich"))
        return TF_MPI_MPICH;
    return strstr(path, "openmpi") ? TF_MPI_OPENMPI : TF_MPI_SOME;
}

enum tf_mpi tf_mpi_of_environment(void)
{
    if (getenv("OMPI_COMM_WORLD_SIZE"))
        return TF_MPI_OPENMPI;
    /* Not PMI_RANK: Slurm sets that for either. */
    return getenv("MPI_LOCALNRANKS") ? TF_MPI_MPICH : TF_MPI_UNKNOWN;
}

enum tf_mpi tf_mpi_default(void)
{
    if (tf_starts_with(TF_MPI_NAMES, names[TF_MPI_OPENMPI]))
        return TF_MPI_OPENMPI;
    return *TF_MPI_NAMES ? TF_MPI_MPICH : TF_MPI_NONE;
}

bool tf_find_mpi_wrappers(enum tf_mpi mpi, char path[PATH_MAX])
{
    if (mpi == TF_MPI_SOME) {
        mpi = tf_mpi_default();
        if (mpi == TF_MPI_NONE)
            tf_warn("MPI calls will not be traced: this tracefit was built without MPI");
        else
            tf_warn("cannot tell which MPI this is; taking it for %s (--mpi chooses)", names[mpi]);
    }
    if (mpi != TF_MPI_OPENMPI && mpi != TF_MPI_MPICH)
        return false;
    char name[64];
    snprintf(name, sizeof name, "libtracefit-%s.so", names[mpi]);
    if (tf_find_library(name, path))
        return true;
    tf_warn("MPI calls will not be traced: this tracefit was built without %s", names[mpi]);
    return false;
}
