#include "mpi/library/imports.h"

#include <string.h>

#include "runtime/mpi_library.h"

struct tf_dynamic tf_mpi_layer(void)
{
    struct tf_dynamic self = {0};
    tf_dynamic_at((uintptr_t)tf_mpi_layer, &self);
    return self;
}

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

bool tf_mpi_owns(uintptr_t address)
{
    static TF_MPI_THREAD_LOCAL struct tf_segment owned; /* the latest that this thread met */
    struct dl_phdr_info object;
    if (tf_segment_holds(&owned, address))
        return true;
    if (!tf_object_at(address, &object) || !tf_mpi_owns_file(object.dlpi_name))
        return false;
    for (unsigned i = 0; !tf_segment_holds(&owned, address); i++)
        if (object.dlpi_phdr[i].p_type == PT_LOAD)
            owned = tf_segment_of(&object, &object.dlpi_phdr[i]);
    return true;
}

/* Rules out most imports at little cost: all but [P]MPI_*, [p]mpi* and PMIx_*. */
static bool may_be_mpi(const char *name)
{
    name += (name[0] | 0x20) == 'p';
    return (name[0] | 0x20) == 'm' &&
           (strncmp(name, "MPI_", 4) == 0 || strncmp(name, "mpi", 3) == 0 ||
            strncmp(name, "MIx_", 4) == 0);
}

static bool redirect(const struct tf_import *import, void *layer)
{
    uintptr_t ours = may_be_mpi(import->name) ? tf_dynamic_address(layer, import->name) : 0;
    bool is_unbound = ours && import->is_call && tf_dynamic_holds(import->object, *import->slot);
    struct tf_dynamic first;
    if (ours && tf_dynamic_defining(import->name, layer, &first) &&
        tf_mpi_owns_file(first.info.dlpi_name) &&
        (is_unbound || *import->slot == tf_dynamic_address(&first, import->name)))
        tf_dynamic_write(import->object, import->slot, &ours, sizeof ours);
    return false;
}

static bool redirect_all(const struct tf_dynamic *object, void *layer)
{
    return tf_each_import(object, redirect, layer);
}

void tf_mpi_rebind_imports(const struct tf_dynamic *library)
{
    struct tf_dynamic layer = tf_mpi_layer(), first;
    if (tf_dynamic_defining("PMPI_Init", NULL, &first) && tf_dynamic_is(&first, library) &&
        !tf_was_initialized(library))
        tf_each_dynamic(redirect_all, &layer);
}

static bool clear_if_absent(const struct tf_import *import, void *layer)
{
    struct tf_dynamic other;
    if (import->is_weak && !import->is_call && may_be_mpi(import->name) &&
        tf_dynamic_holds(layer, *import->slot) && !tf_dynamic_defining(import->name, layer, &other))
        tf_dynamic_write(import->object, import->slot, &(uintptr_t){0}, sizeof *import->slot);
    return false;
}

static bool clear_all_absent(const struct tf_dynamic *object, void *layer)
{
    return tf_each_import(object, clear_if_absent, layer);
}

static void hide_if_absent(const struct tf_dynamic *self, const char *name)
{
    struct tf_dynamic other;
    ElfW(Sym) *symbol = tf_dynamic_symbol(self, name);
    unsigned char local = ELF64_ST_INFO(STB_LOCAL, STT_FUNC);
    if (symbol && symbol->st_info != local && !tf_dynamic_defining(name, self, &other))
        tf_dynamic_write(self, &symbol->st_info, &local, sizeof local);
}

void tf_mpi_hide_absent(const struct tf_dynamic *library)
{
    struct tf_dynamic layer = tf_mpi_layer();
    for (unsigned id = 0; library && id < TF_MPI_N; id++) {
        const char *name = tf_mpi_descriptions[id].profiling_name;
        if (!tf_dynamic_symbol(library, name)) {
            hide_if_absent(&layer, name);
            hide_if_absent(&layer, name + 1);
        }
    }
    tf_each_dynamic(clear_all_absent, &layer);
}

static bool is_defined_in_front(enum tf_mpi_id id)
{
    struct tf_dynamic first;
    return tf_dynamic_defining(tf_mpi_descriptions[id].profiling_name + 1, NULL, &first) &&
           !tf_mpi_owns_file(first.info.dlpi_name);
}

bool tf_mpi_has_tool_in_front(void)
{
    static enum { UNKNOWN, NO, YES } known;
    if (!TF_LOAD(known)) {
        unsigned id = 0;
        while (id < TF_MPI_N && !is_defined_in_front(id))
            id++;
        TF_STORE(known, id < TF_MPI_N ? YES : NO);
    }
    return TF_LOAD(known) == YES;
}

static bool has_name(const struct tf_import *import, void *name)
{
    return strcmp(import->name, name) == 0;
}

bool tf_mpi_imports(const struct tf_dynamic *object, const char *name)
{
    return tf_each_import(object, has_name, (void *)name);
}

static bool imports_only_profiling(const struct tf_dynamic *object, void *name)
{
    return !tf_mpi_owns_file(object->info.dlpi_name) && tf_mpi_imports(object, name) &&
           !tf_mpi_imports(object, (char *)name + 1);
}

/* A wrapper may pass a call on as another: MPI_Send as PMPI_Ssend. What else it calls, such as
 * PMPI_Comm_rank, is no call of the program's. A wrapper that is not exported shows only in that
 * its object imports the PMPI_ name and not the MPI_ name. */
bool tf_mpi_is_wrapped_in_front(enum tf_mpi_id id)
{
    const struct tf_mpi_description *description = &tf_mpi_descriptions[id];
    if (id == TF_MPI_Init || id == TF_MPI_Init_thread || is_defined_in_front(id))
        return true;
    if (tf_mpi_has_tool_in_front())
        return description->flags & TF_MPI_HAS_CODE;
    return tf_each_dynamic(imports_only_profiling, (void *)description->profiling_name);
}
