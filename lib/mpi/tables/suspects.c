#include "mpi/tables/suspects.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "mpi/call/call.h"
#include "mpi/library/imports.h"
#include "mpi/tables/memory.h"
#include "process/warnings.h"
#include "runtime/mpi_library.h"

/* Of suspects with the same concerns. A warning has no room for more, and a library that bypasses
 * the layer may import hundreds. */
#define MAX_ALIKE 4U

#define NAME_SIZE 96
#define MAX_NAMED 6U

#define MESSAGES (TF_MPI_SENDS | TF_MPI_RECEIVES)

/* By name, since the layer may not have been built with the function. The first match counts. */
static unsigned concerns_of(const char *function)
{
    static const struct {
        const char *pattern;
        unsigned concerns;
    } rules[] = {
        {"*_@(P@(send|recv)_init|?(I)neighbor_*|Reduce_local|Test_cancelled)?(_c)", 0},
        {"*sendrecv*", MESSAGES},
        {"*send*", TF_MPI_SENDS},
        {"*@(recv|mprobe)*", TF_MPI_RECEIVES},
        {"MPI_Cancel", MESSAGES},
        {"MPI_Start*", MESSAGES | TF_MPI_COLLECTS},
        {"MPI_@(Wait*|Test*|Request_free)", TF_MPI_COMPLETES},
        {"*@(barrier|bcast|gather|scatter|reduce|alltoall|scan)*", TF_MPI_COLLECTS},
        {"*_@(errhandler|keyval)", 0},
        {"*@(comm|cart|graph)_@(?(i)dup|split|create|sub|merge|shrink)*", TF_MPI_CONSTRUCTS}};
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
        if (fnmatch(rules[i].pattern, function, FNM_CASEFOLD | FNM_EXTMATCH) == 0)
            return rules[i].concerns;
    return 0;
}

static void add_suspect(const char *function, unsigned concerns, bool failed)
{
    static uint8_t alike[2][2 * TF_MPI_CONSTRUCTS];
    struct tf_mpi_suspect draft = {.failed = failed};
    snprintf(draft.name, sizeof draft.name, "%s", function);
    tf_mpi_lock();
    if (!failed)
        tf_mpi.counts->bypassed |= concerns;
    uint64_t hash = tf_mpi_hash(tf_hash_text(TF_HASH_SEED, function), failed);
    struct tf_mpi_suspect *suspect =
        alike[failed][concerns] < MAX_ALIKE ? tf_mpi_intern(hash, &draft, sizeof draft) : NULL;
    if (suspect && !suspect->concerns) {
        suspect->concerns = (uint8_t)concerns;
        tf_table_publish(&tf_mpi.counts->suspects, suspect, &suspect->next);
        alike[failed][concerns]++;
    }
    tf_mpi_unlock();
}

enum tf_mpi_failure tf_mpi_classify(int error)
{
    int class_ = MPI_ERR_UNKNOWN;
    PMPI(Error_class)(error, &class_);
    switch (class_) {
    case MPI_ERR_BUFFER:
    case MPI_ERR_COUNT:
    case MPI_ERR_TYPE:
    case MPI_ERR_TAG:
    case MPI_ERR_COMM:
    case MPI_ERR_RANK:
    case MPI_ERR_REQUEST:
    case MPI_ERR_ROOT:
    case MPI_ERR_GROUP:
    case MPI_ERR_OP:
    case MPI_ERR_TOPOLOGY:
    case MPI_ERR_DIMS:
    case MPI_ERR_ARG:
    case MPI_ERR_INFO:
        return TF_MPI_REFUSED;
    case MPI_ERR_TRUNCATE:
        return TF_MPI_TRUNCATED;
    default:
        return TF_MPI_BROKEN;
    }
}

enum tf_mpi_failure tf_mpi_note_failure(int error)
{
    enum tf_mpi_failure failure = tf_mpi_classify(error);
    const char *function = tf_mpi_descriptions[tf_mpi_outer.id].profiling_name + 1;
    unsigned concerns = tf_mpi.section ? concerns_of(function) : 0;
    /* A collective that is refused here may have gone ahead on other ranks. */
    if (concerns && (failure == TF_MPI_BROKEN || concerns >= TF_MPI_COLLECTS))
        add_suspect(function, concerns, true);
    return failure;
}

/* `function` is its C name. */
static void note_bypass(const char *function)
{
    unsigned concerns = concerns_of(function);
    if (concerns && tf_mpi.section)
        add_suspect(function, concerns, false);
}

/* PMPI_Name for MPI_Name, mpi_name_, mpi_name_f08ts_ and so on. False if we never wrap that. */
static bool profiling_name_of(const char *symbol, char name[NAME_SIZE])
{
    if ((strncmp(symbol, "MPI_", 4) != 0 && strncmp(symbol, "mpi_", 4) != 0) || !symbol[4])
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
    bool bound_past;  /* an import is bound to the MPI library, though the layer has the function */
    unsigned unknown; /* imports that the layer does not have */
    char names[MAX_NAMED * (NAME_SIZE + 2)];
};

static void add_unknown(struct findings *findings, const char *name)
{
    size_t length = strlen(findings->names);
    if (!strstr(findings->names, name) && findings->unknown++ < MAX_NAMED)
        snprintf(findings->names + length, sizeof findings->names - length, "%s%s",
                 length ? ", " : "", name);
}

static bool check_import(const struct tf_import *import, void *context)
{
    struct findings *findings = context;
    char name[NAME_SIZE];
    /* PMPI_Send beside MPI_Send, in a program without wrappers. */
    if (strncmp(import->name, "PMPI_", 5) == 0 && !tf_mpi_has_tool_in_front() &&
        tf_mpi_imports(import->object, import->name + 1))
        note_bypass(import->name + 1);
    if (!profiling_name_of(import->name, name) || !tf_dynamic_symbol(&findings->library, name))
        return false;
    if (!tf_dynamic_symbol(&findings->layer, import->name))
        add_unknown(findings, name + 1);
    else if (!tf_dynamic_holds(&findings->layer, *import->slot) && tf_mpi_owns(*import->slot))
        findings->bound_past = true;
    else
        return false;
    note_bypass(name + 1);
    return false;
}

static bool check_object(const struct tf_dynamic *object, void *context)
{
    struct findings findings = *(const struct findings *)context;
    if (tf_mpi_owns_file(object->info.dlpi_name))
        return false;
    tf_each_import(object, check_import, &findings);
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
    struct findings findings = {.layer = tf_mpi_layer()};
    if (tf_find_mpi_library(&findings.library))
        tf_each_dynamic(check_object, &findings);
}
