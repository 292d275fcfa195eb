/* The regions that the page knows by name. Past a limit the lightest share one entry. */
#ifndef TF_HTML_CATALOG_H
#define TF_HTML_CATALOG_H

#include "read/profile/profile.h"

struct tf_catalog {
    const struct tf_profile *profile;
    uint32_t *entries;   /* by function */
    uint32_t *functions; /* by entry */
    uint32_t others;     /* the last entry, which has no function */
};

struct tf_catalog tf_catalog_new(const struct tf_profile *profile);
void tf_catalog_free(struct tf_catalog *catalog);

static inline uint32_t tf_catalog_entry(const struct tf_catalog *catalog, uint32_t function)
{
    return function < catalog->profile->functions.count ? catalog->entries[function]
                                                        : catalog->others;
}

static inline bool tf_catalog_waits(const struct tf_catalog *catalog, uint32_t entry)
{
    return entry != catalog->others &&
           catalog->profile->functions.at[catalog->functions[entry]].activity != TF_ACTIVITY_USEFUL;
}

/* The most bytes that a name may take, so that all together keep to their share of the page. */
size_t tf_catalog_name_limit(const struct tf_catalog *catalog);

#endif
