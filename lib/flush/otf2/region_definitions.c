#include "flush/otf2/region_definitions.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "flush/job/regions.h"
#include "flush/otf2/archive.h"

/* Our names and Score-P's, where they differ. To Score-P, "parallel" is what each thread of a team
 * does. It has no region around the fork. */
static const char *const constructs[][2] = {
    {"omp implicit task", "omp parallel"},
    {"omp parallel", "omp fork and join"},
    {"omp for", "omp for/do"},
    {"omp critical", "omp critical sblock"},
    {"omp critical wait", "omp critical"},
    {"omp ordered", "omp ordered sblock"},
    {"omp ordered wait", "omp ordered"},
};

/* "omp implicit task @ solve:120" is "!$omp parallel @solver.c:120". */
static uint32_t canonical_construct(struct tf_flush *flush, uint32_t id)
{
    const struct tf_region_key *key = tf_region_key(flush, id);
    const char *name = tf_region_name(flush, id), *place = strstr(name, " @ ");
    size_t length = place ? (size_t)(place - name) : strlen(name);
    for (size_t i = 0; i < sizeof constructs / sizeof *constructs; i++) {
        if (strlen(constructs[i][0]) == length && strncmp(name, constructs[i][0], length) == 0) {
            length = strlen(name = constructs[i][1]);
            break;
        }
    }
    const char *file = basename(tf_table_key(&flush->strings, key->file));
    char *text;
    int size = file[0] ? asprintf(&text, "!$%.*s @%s:%u", (int)length, name, file, key->line)
                       : asprintf(&text, "!$%.*s%s%s", (int)length, name, place ? " @" : "",
                                  place ? place + 3 : "");
    if (size < 0) {
        tf_flush_fail(flush, "out of memory");
        return 0;
    }
    uint32_t string = tf_string(flush, text);
    free(text);
    return string;
}

void tf_define_region_names(struct tf_flush *flush, OTF2_StringRef first_name)
{
    for (uint32_t id = 0; id < flush->regions.count; id++)
        if (tf_region_key(flush, id)->name == TF_NONE)
            TF_DEFINE(flush, String, first_name++, tf_region_name(flush, id));
}

void tf_define_regions(struct tf_flush *flush, OTF2_StringRef first_name)
{
#define OTF2_ROLE(id) OTF2_REGION_ROLE_##id,
    static const OTF2_RegionRole roles[] = {TF_ROLES(OTF2_ROLE)};
#define OTF2_PARADIGM(id) OTF2_PARADIGM_##id,
    static const OTF2_Paradigm paradigms[] = {TF_PARADIGMS(OTF2_PARADIGM)};
    uint32_t empty = tf_string(flush, "");
    for (uint32_t id = 0; id < flush->regions.count; id++) {
        const struct tf_region_key *key = tf_region_key(flush, id);
        const struct tf_region_value *value = tf_table_value(&flush->regions, id);
        /* Unwinding also finds functions that get no time. */
        bool unwound = key->class_ == TF_CLASS_FUNCTION && !value->totals.calls &&
                       (flush->job.hooks >> TF_HOOK_SAMPLE & 1);
        OTF2_Paradigm paradigm = unwound || tf_region_is_sampled(flush, id)
                                     ? OTF2_PARADIGM_SAMPLING
                                     : paradigms[tf_classes[key->class_].paradigm];
        uint32_t name = key->name == TF_NONE ? first_name++ : key->name, file = key->file;
        uint32_t canonical = value->mangled == empty ? name : value->mangled;
        if (paradigm == OTF2_PARADIGM_MPI) {
            file = tf_string(flush, "MPI");
        } else if (paradigm == OTF2_PARADIGM_OPENMP) {
            canonical = canonical_construct(flush, id);
            file = file == empty ? tf_string(flush, "OMP") : file;
        }
        TF_DEFINE(flush, Region, id, name, canonical, empty, roles[value->role], paradigm,
                  OTF2_REGION_FLAG_NONE, file, key->line, value->last_line);
    }
}
