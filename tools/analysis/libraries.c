#include "analysis/libraries.h"

#include <stdlib.h>
#include <string.h>

#include "launch/mpi.h"
#include "read/profile/code.h"
#include "settings/text.h"

#define NO_LIBRARY "(no known library)"

/* The runtime that all of a function's time belongs to, or null. */
static const char *runtime_of(const struct tf_profile_function *function)
{
    if (function->activity == TF_ACTIVITY_MPI ||
        tf_classes[function->class_].paradigm == TF_PARADIGM_MPI)
        return "MPI";
    return function->activity == TF_ACTIVITY_USEFUL ? NULL : "OpenMP";
}

/* The same for samples in a file. */
static const char *runtime_in(const char *path)
{
    const char *name = basename(path);
    if (tf_starts_with(name, "libgomp.") || tf_starts_with(name, "libomp.") ||
        tf_starts_with(name, "libiomp5."))
        return "OpenMP";
    return tf_mpi_of_library(path) ? "MPI" : NULL;
}

/* Such as "(kernel)". */
static bool stands_for_itself(const struct tf_profile_function *function)
{
    return function->class_ == TF_CLASS_FUNCTION && function->name[0] == '(' &&
           !function->modules.count;
}

/* A region that the user has named has no code of its own. It is in the library of its caller. */
static bool follows_caller(const struct tf_profile_function *function)
{
    return !function->modules.count && !runtime_of(function) && !stands_for_itself(function);
}

/* By function: the modules of its nearest callers that have one, with its time below each. The
 * module is TF_NONE where none has. */
static tf_code_list *list_callers(const struct tf_profile *profile)
{
    tf_code_list *callers = tf_allocate(profile->functions.count, sizeof *callers);
    TF_EACH (rank, profile->ranks) {
        TF_EACH (thread, rank->threads) {
            uint32_t *modules = tf_allocate(thread->paths.count, sizeof *modules);
            for (size_t i = 0; thread->counts && i < thread->paths.count; i++) {
                const struct tf_profile_path *path = &thread->paths.at[i];
                const struct tf_profile_function *function = &profile->functions.at[path->function];
                modules[i] = function->modules.count   ? function->modules.at->module
                             : path->parent == TF_NONE ? TF_NONE
                                                       : modules[path->parent];
                if (!follows_caller(function))
                    continue;
                tf_code_list *list = &callers[path->function];
                size_t at = 0;
                while (at < list->count && list->at[at].module != modules[i])
                    at++;
                if (at == list->count)
                    TF_APPEND(*list)->module = modules[i];
                list->at[at].time += path->exclusive;
            }
            free(modules);
        }
    }
    return callers;
}

static struct tf_library_time *named_row(tf_library_list *rows, const char *name)
{
    TF_EACH (row, *rows)
        if (!row->module && strcmp(row->name, name) == 0)
            return row;
    struct tf_library_time *row = TF_APPEND(*rows);
    row->name = name;
    return row;
}

/* The first rows are those of the modules. */
static struct tf_library_time *module_row(tf_library_list *rows, const struct tf_profile *profile,
                                          uint32_t module)
{
    const char *name =
        module == TF_NONE ? NO_LIBRARY : runtime_in(profile->modules.at[module].path);
    return name ? named_row(rows, name) : &rows->at[module];
}

static void add_time(struct tf_library_time *row, uint32_t function, uint64_t time, bool estimated)
{
    row->exclusive += time;
    row->estimated |= estimated && time;
    if (time > row->heaviest_time) {
        row->heaviest = function;
        row->heaviest_time = time;
    }
}

static int by_time(const void *left, const void *right)
{
    const struct tf_library_time *a = left, *b = right;
    TF_ORDER_BY(b->exclusive, a->exclusive);
    return strcmp(a->name, b->name);
}

tf_library_list tf_time_by_library(const struct tf_profile *profile)
{
    tf_library_list rows = {0};
    TF_EACH (module, profile->modules)
        *TF_APPEND(rows) = (struct tf_library_time){basename(module->path), .module = module};
    tf_code_list *callers = list_callers(profile);
    for (uint32_t index = 0; index < profile->functions.count; index++) {
        const struct tf_profile_function *function = &profile->functions.at[index];
        const tf_code_list *list = follows_caller(function) ? &callers[index] : &function->modules;
        const char *name = runtime_of(function);
        bool estimated = tf_exclusive_is_estimated(function);
        if (!name && !list->count)
            name = stands_for_itself(function) ? function->name : NO_LIBRARY;
        if (name) {
            add_time(named_row(&rows, name), index, function->exclusive, estimated);
        } else {
            uint64_t *parts = tf_divide_time(function->exclusive, list);
            for (size_t i = 0; i < list->count; i++)
                add_time(module_row(&rows, profile, list->at[i].module), index, parts[i],
                         estimated || function->modules.count > 1);
            free(parts);
        }
        free(callers[index].at);
    }
    free(callers);
    tf_sort(rows.at, rows.count, sizeof *rows.at, by_time);
    while (rows.count && !rows.at[rows.count - 1].exclusive)
        rows.count--;
    return rows;
}
