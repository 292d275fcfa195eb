#include "hooks/openmp/gomp/unseen.h"

#include <errno.h>
#include <string.h>

#include "hooks/openmp/gomp/binding.h"
#include "process/warnings.h"

#define NOT_TRACED "OpenMP constructs of %s are not traced: "

/* How libgomp's messages begin. It is still there once the file is stripped. */
static const char signature[] = "\nlibgomp: ";

struct survey {
    const struct tf_dynamic *self;
    bool creates_threads, starts_teams;
    bool bypasses_us;
    struct tf_dynamic target; /* of those calls */
};

static bool note_import(const struct tf_import *import, void *context)
{
    struct survey *survey = context;
    survey->creates_threads |= strcmp(import->name, "pthread_create") == 0;
    if (!tf_gomp_starts_team(tf_gomp_id_of(import)))
        return false;
    survey->starts_teams = true;
    uintptr_t target = TF_LOAD(*import->slot);
    survey->bypasses_us = target && !tf_dynamic_holds(import->object, target) &&
                          !tf_dynamic_holds(survey->self, target) &&
                          tf_dynamic_at(target, &survey->target);
    return survey->bypasses_us;
}

/* libgomp has thread-local data, which spares most files the search. */
static bool contains_libgomp(const struct dl_phdr_info *info)
{
    bool has_tls = false;
    for (unsigned i = 0; i < info->dlpi_phnum; i++)
        has_tls |= info->dlpi_phdr[i].p_type == PT_TLS;
    /* Constants come after the code. */
    for (unsigned i = info->dlpi_phnum; has_tls && i--;) {
        struct tf_segment segment = tf_segment_of(info, &info->dlpi_phdr[i]);
        if (info->dlpi_phdr[i].p_type != PT_LOAD || (segment.protection & PROT_WRITE) ||
            !(segment.protection & PROT_READ))
            continue;
        if (memmem((void *)segment.low, segment.high - segment.low, signature, sizeof signature))
            return true;
        if (segment.protection & PROT_EXEC)
            break;
    }
    return false;
}

static const char *name_of(const struct tf_dynamic *object)
{
    return object->info.dlpi_name[0] ? basename(object->info.dlpi_name)
                                     : program_invocation_short_name;
}

static void warn_of_bypass(const struct tf_dynamic *object, const struct tf_dynamic *target)
{
    const struct tf_gomp_runtime *traced = TF_ACQUIRE(tf_gomp_traced);
    if (!tf_gomp_is_runtime(target))
        tf_warn(NOT_TRACED "%s takes its calls of libgomp", name_of(object), name_of(target));
    else if (!tf_gomp_is_libgomp(target))
        return;
    else if (traced && !tf_dynamic_is(&traced->object, target))
        tf_warn(NOT_TRACED "it uses %s, and only the first libgomp, %s, is traced; name one of the "
                           "two in LD_PRELOAD",
                name_of(object), name_of(target), name_of(&traced->object));
    else
        tf_warn(NOT_TRACED "its calls go straight to libgomp; link it with 'tracefit cc' and "
                           "-fopenmp",
                name_of(object));
}

static bool warn_of_object(const struct tf_dynamic *object, void *self)
{
    if (tf_dynamic_is(object, self))
        return false;
    struct survey survey = {.self = self};
    tf_each_import(object, note_import, &survey);
    const struct tf_loaded *loaded = tf_loaded_at((uintptr_t)object->dynamic);
    bool is_users = loaded && (loaded->module.is_program || loaded->module.hooks);
    if (survey.bypasses_us)
        warn_of_bypass(object, &survey.target);
    else if (is_users && survey.creates_threads && !survey.starts_teams &&
             contains_libgomp(&object->info))
        tf_warn(NOT_TRACED "libgomp is linked statically into it; link the shared library",
                name_of(object));
    return false;
}

void tf_gomp_warn_of_unseen(void)
{
    struct tf_dynamic self;
    if (tf_dynamic_at((uintptr_t)warn_of_object, &self))
        tf_each_dynamic(warn_of_object, &self);
}
