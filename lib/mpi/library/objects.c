#include "mpi/library/objects.h"

#include <string.h>

#include "base/segment.h"

bool tf_mpi_owns_file(const char *path)
{
    static const char *const prefixes[] = {"libmpi.", "libmpi_",  "libmpich", "libmpifort",  "mca_",
                                           "libmca_", "libopen-", "libpmix.", "libtracefit-"};
    const char *name = basename(path);
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

/* The segment of MPI's that this thread met last. */
static TF_MPI_THREAD_LOCAL struct tf_segment owned;

static int tell_owner(struct dl_phdr_info *object, size_t size, void *address)
{
    (void)size;
    for (unsigned i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type != PT_LOAD)
            continue;
        struct tf_segment segment = tf_segment_of(object, &object->dlpi_phdr[i]);
        if (!tf_segment_holds(&segment, (uintptr_t)address))
            continue;
        if (!tf_mpi_owns_file(object->dlpi_name))
            return -1;
        owned = segment;
        return 1;
    }
    return 0;
}

bool tf_mpi_owns(uintptr_t address)
{
    return tf_segment_holds(&owned, address) || dl_iterate_phdr(tell_owner, (void *)address) > 0;
}
