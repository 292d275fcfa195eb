#include "mpi/library/imports.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "mpi/library/library.h"
#include "mpi/tables/memory.h"
#include "mpi/tables/suspects.h"
#include "process/warnings.h"
#include "runtime/mpi_library.h"

#define NAME_SIZE 96
#define MAX_NAMED 6U

static struct tf_dynamic layer(void)
{
    struct tf_dynamic self = {0};
    tf_dynamic_at((uintptr_t)layer, &self);
    return self;
}

/* Rules out most imports at little cost. */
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
        tf_mpi_is_part(first.info.dlpi_name) &&
        (is_unbound(import) || *import->slot == tf_dynamic_address(&first, import->name)))
        tf_dynamic_write(import->object, import->slot, &ours, sizeof ours);
    return false;
}

void tf_mpi_take_over(const struct tf_dynamic *library)
{
    struct walk walk = {layer(), redirect};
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

void tf_mpi_withdraw_absent(const struct tf_dynamic *library)
{
    struct walk walk = {layer(), clear_if_absent};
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
           !tf_mpi_is_part(first.info.dlpi_name);
}

static bool any_is_defined_in_front(void)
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

static bool imports_only_profiling(const struct tf_dynamic *object, void *name)
{
    return !tf_mpi_is_part(object->info.dlpi_name) && tf_each_import(object, has_name, name) &&
           !tf_each_import(object, has_name, (char *)name + 1);
}

/* A wrapper may pass a call on as another: MPI_Send as PMPI_Ssend. What else it calls, such as
 * PMPI_Comm_rank, is no call of the program's. Wrappers that are not exported show only in that
 * their object has no need of the MPI_ name. */
bool tf_mpi_is_wrapped_in_front(enum tf_mpi_id id)
{
    const struct tf_mpi_description *description = &tf_mpi_descriptions[id];
    if (id == TF_MPI_Init || id == TF_MPI_Init_thread || is_defined_in_front(id))
        return true;
    if (any_is_defined_in_front())
        return description->flags & TF_MPI_HAS_CODE;
    return tf_each_dynamic(imports_only_profiling, (void *)description->profiling_name);
}

/* PMPI_Name for MPI_Name, mpi_name_, mpi_name_f08ts_ and so on. False if we never wrap that. */
static bool profiling_name_of(const char *symbol, char name[NAME_SIZE])
{
    if (strncasecmp(symbol, "mpi_", 4) != 0 || !symbol[4])
        return false;
    snprintf(name, NAME_SIZE, "PMPI_%s", symbol + 4);
    char *stem = name + strlen("PMPI_"), *end = stem;
    for (; *end && strncmp(end, "_f08", 4) != 0; end++)
        *end = (char)(*end >= 'A' && *end <= 'Z' ? *end | 0x20 : *end);
    while (end > stem && end[-1] == '_')
        end--;
    *end = '\0';
    *stem = (char)(*stem & ~0x20);
    for (const char *const *pattern = tf_mpi_skipped; *pattern; pattern++)
        if (fnmatch(*pattern, stem, 0) == 0)
            return false;
    return true;
}

struct findings {
    struct tf_dynamic layer, library;
    bool bound_past;
    unsigned unknown;
    char names[MAX_NAMED * (NAME_SIZE + 2)];
};

static void add_unknown(struct findings *findings, const char *name)
{
    size_t length = strlen(findings->names);
    if (!strstr(findings->names, name) && findings->unknown++ < MAX_NAMED)
        snprintf(findings->names + length, sizeof findings->names - length, "%s%s",
                 length ? ", " : "", name);
}

/* PMPI_Send beside MPI_Send, in a program without wrappers. */
static bool goes_round_us(const struct tf_import *import)
{
    return strncmp(import->name, "PMPI_", 5) == 0 && !any_is_defined_in_front() &&
           tf_each_import(import->object, has_name, (char *)import->name + 1);
}

static bool judge_import(const struct tf_import *import, void *context)
{
    struct findings *findings = context;
    char name[NAME_SIZE];
    if (goes_round_us(import))
        tf_mpi_may_miss(import->name + 1);
    if (!may_be_mpi(import->name) || !profiling_name_of(import->name, name) ||
        !tf_dynamic_symbol(&findings->library, name))
        return false;
    if (!tf_dynamic_symbol(&findings->layer, import->name))
        add_unknown(findings, name + 1);
    else if (!tf_dynamic_holds(&findings->layer, *import->slot) && tf_mpi_owns(*import->slot))
        findings->bound_past = true;
    else
        return false;
    tf_mpi_may_miss(name + 1);
    return false;
}

static bool judge_object(const struct tf_dynamic *object, void *context)
{
    struct findings findings = *(const struct findings *)context;
    if (tf_mpi_is_part(object->info.dlpi_name))
        return false;
    tf_each_import(object, judge_import, &findings);
    const char *name = object->info.dlpi_name[0] ? basename(object->info.dlpi_name) : "the program";
    if (findings.unknown)
        tf_warn("calls of %s%s in %s are not traced: the program's MPI is newer than the one that "
                "tracefit was built with; build tracefit with this one",
                findings.names, findings.unknown > MAX_NAMED ? " and others" : "", name);
    if (findings.bound_past)
        tf_warn("MPI calls in %s are not traced: it finds the MPI library before the MPI layer. "
                "Load it without RTLD_DEEPBIND, and start the program with 'tracefit run'",
                name);
    return false;
}

void tf_mpi_warn_of_bypasses(void)
{
    struct findings findings = {.layer = layer()};
    if (tf_find_mpi_library(&findings.library))
        tf_each_dynamic(judge_object, &findings);
}
