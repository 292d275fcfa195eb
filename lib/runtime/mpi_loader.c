#include "runtime/mpi_loader.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "buffer/tables.h"
#include "process/warnings.h"
#include "runtime/job.h"
#include "runtime/mpi_library.h"
#include "settings/settings.h"

#define NOT_TRACED "MPI calls are not traced, and each rank is on its own: "

/* Only a wrapper library defines it: see mpi/exports.map. */
#define WRAPPERS_SYMBOL "TRACEFIT_MPI"

static bool missed;

bool tf_mpi_wrappers_were_missed(void)
{
    return missed;
}

/* By `tracefit run --mpi none`. */
static bool is_unwanted(void)
{
    return getenv("TRACEFIT_INTERNAL_NO_MPI");
}

/* An object that links both libtracefit and MPI directly has left the wrappers out on purpose. */
static bool links_both(const struct tf_dynamic *object, void *library)
{
    return tf_dynamic_needs(object, "libtracefit.so") &&
           tf_dynamic_needs(object, basename(((const struct tf_dynamic *)library)->info.dlpi_name));
}

static void warn_of_no_wrappers(const struct tf_dynamic *library)
{
    const char *kind = tf_kind_of_mpi(library);
    missed = true;
    if (kind)
        tf_warn(NOT_TRACED
                "the program has no MPI layer; start it with 'tracefit run --mpi=%s', or "
                "link it with 'tracefit cc --mpi=%s'",
                kind, kind);
    else
        tf_warn(NOT_TRACED "tracefit has no layer for %s; link the program with the libmpi of Open "
                           "MPI or MPICH",
                basename(library->info.dlpi_name));
}

void tf_mpi_wrappers_load(void)
{
    struct tf_dynamic library, wrappers, self;
    if (is_unwanted() || !tf_find_mpi_library(&library) ||
        tf_dynamic_defining(WRAPPERS_SYMBOL, NULL, &wrappers) ||
        !tf_dynamic_at((uintptr_t)tf_mpi_wrappers_load, &self))
        return;
    const char *kind = tf_kind_of_mpi(&library);
    if (!kind || tf_each_dynamic(links_both, &library) || tf_was_initialized(&library)) {
        warn_of_no_wrappers(&library);
        return;
    }
    /* Its constructor takes over the calls: see mpi/library/imports.h. */
    char path[TF_PATH_SIZE];
    snprintf(path, sizeof path, "%.*slibtracefit-%s.so.0",
             (int)(basename(self.info.dlpi_name) - self.info.dlpi_name), self.info.dlpi_name, kind);
    missed = !dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    if (missed)
        tf_warn(NOT_TRACED "%s; build tracefit with this MPI", dlerror());
}

void tf_mpi_wrappers_check(void)
{
    struct tf_dynamic library, wrappers;
    if (missed || tf_image()->ranks || is_unwanted() || !tf_find_mpi_library(&library) ||
        !tf_was_initialized(&library))
        return;
    if (!tf_dynamic_defining(WRAPPERS_SYMBOL, NULL, &wrappers)) {
        warn_of_no_wrappers(&library);
        return;
    }
    missed = true;
    if (!tf_job_was_refused())
        tf_warn(NOT_TRACED
                "MPI_Init did not pass the MPI layer, as when it is looked up in a handle "
                "of %s or called under RTLD_DEEPBIND. Load MPI with RTLD_GLOBAL and call "
                "it through the program's handle (ctypes.CDLL(None)), under 'tracefit run'",
                basename(library.info.dlpi_name));
}
