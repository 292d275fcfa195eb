#include "mpi/library/imports.h"

#include <string.h>

#include "mpi/library/objects.h"
#include "runtime/mpi_library.h"

struct tf_dynamic tf_mpi_layer(void)
{
    struct tf_dynamic self = {0};
    tf_dynamic_at((uintptr_t)tf_mpi_layer, &self);
    return self;
}

/* Rules out most imports at little cost: all but [P]MPI_*, [p]mpi* and PMIx_*. */
static bool may_be_mpi(const char *name)
{
    name += (name[0] | 0x20) == 'p';
    return (name[0] | 0x20) == 'm' &&
           (strncmp(name, "MPI_", 4) == 0 || strncmp(name, "mpi", 3) == 0 ||
            strncmp(name, "MIx_", 4) == 0);
}

struct walk {
    struct tf_dynamic layer;
    bool (*visit)(const struct tf_import *import, const struct walk *walk);
};

static bool visit_import(const struct tf_import *import, void *context)
{
    const struct walk *walk = context;
    return may_be_mpi(import->name) && walk->visit(import, walk);
}

static bool visit_object(const struct tf_dynamic *object, void *walk)
{
    return tf_each_import(object, visit_import, walk);
}

static bool is_unbound(const struct tf_import *import)
{
    return import->is_call && tf_dynamic_holds(import->object, *import->slot);
}

static bool redirect(const struct tf_import *import, const struct walk *walk)
{
    uintptr_t ours = tf_dynamic_address(&walk->layer, import->name);
    struct tf_dynamic first;
    if (ours && tf_dynamic_defining(import->name, &walk->layer, &first) &&
        tf_mpi_owns_file(first.info.dlpi_name) &&
        (is_unbound(import) || *import->slot == tf_dynamic_address(&first, import->name)))
        tf_dynamic_write(import->object, import->slot, &ours, sizeof ours);
    return false;
}

void tf_mpi_rebind_imports(const struct tf_dynamic *library)
{
    struct walk walk = {tf_mpi_layer(), redirect};
    struct tf_dynamic first;
    if (tf_dynamic_defining("PMPI_Init", NULL, &first) && tf_dynamic_is(&first, library) &&
        !tf_was_initialized(library))
        tf_each_dynamic(visit_object, &walk);
}

static bool clear_if_absent(const struct tf_import *import, const struct walk *walk)
{
    struct tf_dynamic other;
    if (import->is_weak && !import->is_call && tf_dynamic_holds(&walk->layer, *import->slot) &&
        !tf_dynamic_defining(import->name, &walk->layer, &other))
        tf_dynamic_write(import->object, import->slot, &(uintptr_t){0}, sizeof *import->slot);
    return false;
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
    struct walk walk = {tf_mpi_layer(), clear_if_absent};
    for (unsigned id = 0; library && id < TF_MPI_N; id++) {
        const char *name = tf_mpi_descriptions[id].profiling_name;
        if (!tf_dynamic_symbol(library, name)) {
            hide_if_absent(&walk.layer, name);
            hide_if_absent(&walk.layer, name + 1);
        }
    }
    tf_each_dynamic(visit_object, &walk);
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
