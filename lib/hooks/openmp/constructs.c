#include "hooks/openmp/constructs.h"

#include "hooks/hook.h"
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
