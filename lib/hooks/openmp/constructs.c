#include "hooks/openmp/constructs.h"

#include <stdlib.h>

#include "loader/scan.h"
#include "process/address_cache.h"
#include "record/core/region.h"

#define SET_COUNT 2048U

#define SPEC(id, name_, role_, activity_)                                                          \
    {.name = (name_),                                                                              \
     .class_ = TF_CLASS_OPENMP,                                                                    \
     .role = TF_ROLE_##role_,                                                                      \
     .activity = TF_ACTIVITY_##activity_},
static const struct tf_region_spec specs[] = {TF_CONSTRUCTS(SPEC)};

static struct tf_address_cache_set known[SET_COUNT];

_Thread_local struct tf_omp_thread *tf_omp_self __attribute__((tls_model("initial-exec")));
bool tf_omp_tool_started;
uintptr_t tf_omp_runtime_low, tf_omp_runtime_size;

__attribute__((noinline)) static struct tf_region *define(enum tf_construct construct,
                                                          uintptr_t site, uint64_t key)
{
    struct tf_region_spec spec = specs[construct];
    spec.address = site;
    spec.flags = site ? TF_REGION_SITE : 0;
    tf_modules_scan();
    struct tf_thread_state *state = tf_hook_begin(TF_FRAME_ADDRESS());
    if (!state)
        return NULL;
    struct tf_region *region = tf_region_define(state, &spec);
    tf_hook_end(state);
    tf_address_cache_add(known, SET_COUNT, key, (uintptr_t)region);
    return region;
}

struct tf_region *tf_construct_region(enum tf_construct construct, uintptr_t site)
{
    uint64_t key = tf_address_cache_key(site, construct + 1U);
    uint64_t found = tf_address_cache_find(known, SET_COUNT, key);
    return TF_LIKELY(found) ? (struct tf_region *)found : define(construct, site, key);
}

struct tf_omp_thread *tf_omp_grow(void)
{
    struct tf_omp_thread *self = tf_omp_self;
    if (!self && !(self = tf_omp_self = calloc(1, sizeof *self)))
        return NULL;
    uint32_t capacity = 2 * self->capacity + 16;
    struct tf_omp_open *open = realloc(self->open, capacity * sizeof *open);
    if (!open) {
        tf_count_limit(TF_LIMIT_RECORDS, 1);
        return NULL;
    }
    self->open = open;
    self->capacity = capacity;
    return self;
}
