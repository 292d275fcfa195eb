#include "mpi/job/bypasses.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "mpi/library/imports.h"
#include "mpi/library/objects.h"
#include "mpi/tables/suspects.h"
#include "process/warnings.h"
#include "runtime/mpi_library.h"

#define NAME_SIZE 96
#define MAX_NAMED 6U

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

/* PMPI_Send beside MPI_Send, in a program without wrappers. */
static bool is_direct_pmpi_call(const struct tf_import *import)
{
    return strncmp(import->name, "PMPI_", 5) == 0 && !tf_mpi_has_tool_in_front() &&
           tf_mpi_imports(import->object, import->name + 1);
}

static bool check_import(const struct tf_import *import, void *context)
{
    struct findings *findings = context;
    char name[NAME_SIZE];
    if (is_direct_pmpi_call(import))
        tf_mpi_note_bypass(import->name + 1);
    if (!profiling_name_of(import->name, name) || !tf_dynamic_symbol(&findings->library, name))
        return false;
    if (!tf_dynamic_symbol(&findings->layer, import->name))
        add_unknown(findings, name + 1);
    else if (!tf_dynamic_holds(&findings->layer, *import->slot) && tf_mpi_owns(*import->slot))
        findings->bound_past = true;
    else
        return false;
    tf_mpi_note_bypass(name + 1);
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
