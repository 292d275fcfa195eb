/* Names the regions of an image, and gives the same id to what is one region to the user.
 *
 * A region has three numbers: its id in the image, its index in this rank's tf_flush.regions,
 * and its id in the archive. On rank 0 the last two are the same. */
#ifndef TF_FLUSH_JOB_REGIONS_H
#define TF_FLUSH_JOB_REGIONS_H

#include "flush/state/state.h"

/* Of one region. Rank 0 has the sums of all ranks once the outcome is gathered. */
struct tf_region_totals {
    uint64_t calls, kept, samples;
    uint64_t inclusive_ns, exclusive_ns;
    uint32_t throttled;
    uint32_t estimated;               /* see tree/flags.h */
    uint64_t missed_calls, missed_ns; /* while it was throttled; `calls` lacks the first */
};

/* The keys and values of tf_flush.regions, once it is unified. Texts are string ids.
 *
 * The names of C++ functions would be most of the flush's memory, so they are not kept. `name` is
 * TF_NONE then, `digest` stands for it, and tf_region_name demangles the symbol again. */
struct tf_region_key {
    uint32_t name, file, line, class_;
    uint64_t digest;
};

struct tf_region_value {
    struct tf_region_totals totals;
    uint32_t mangled, last_line;
    uint8_t role, activity;
};

/* What a region of the image stands for: an entry of tf_flush.region_uses, by its id there. */
struct tf_region_use {
    uint64_t kept;     /* its calls in the timeline */
    OTF2_RegionRef id; /* in the archive; TF_NONE if the image has no such region */
    uint32_t index;    /* in tf_flush.regions */
    uint8_t class_;
    bool shared;    /* it is not the only region of this image with its index */
    bool mpi_setup; /* MPI_Init, MPI_Init_thread or MPI_Finalize */
    bool stripped;  /* its module is */
    bool unnamed;   /* it is named by its offset */
};

/* Collective. Looks up addresses, and unifies the strings and the regions. */
void tf_regions_unify(struct tf_flush *flush);

/* Null, and noted as damage, if the image has no such region. */
static inline struct tf_region_use *tf_region_use(struct tf_flush *flush, uint64_t image_id)
{
    if (image_id < flush->region_use_count && flush->region_uses[image_id].id != TF_NONE)
        return &flush->region_uses[image_id];
    tf_image_damaged(&flush->image, "a region is missing");
    return NULL;
}

/* The same for a tf_ref to a region, which may be 0. */
struct tf_region_use *tf_region_use_at(struct tf_flush *flush, tf_ref region);

static inline const struct tf_region_key *tf_region_key(const struct tf_flush *flush,
                                                        uint32_t index)
{
    return tf_table_key(&flush->regions, index);
}

/* On rank 0. The text lasts until the next call. */
const char *tf_region_name(struct tf_flush *flush, uint32_t id);

static inline struct tf_region_totals *tf_totals_of(const struct tf_flush *flush, uint32_t index)
{
    return &((struct tf_region_value *)tf_table_value(&flush->regions, index))->totals;
}

/* Whether all that is known of the region comes from samples. */
static inline bool tf_region_is_sampled(const struct tf_flush *flush, uint32_t index)
{
    const struct tf_region_totals *totals = tf_totals_of(flush, index);
    return !totals->calls && (totals->samples || totals->inclusive_ns);
}

/* Ranks in one process share one tf_flush.modules, so that each file is read once. */
void tf_modules_start(struct tf_table *modules);
void tf_modules_free(struct tf_table *modules);

/* The value of an entry of that table. */
struct tf_module_names {
    struct tf_symbols *symbols; /* or null, with an `error` */
    const char *error;
    struct tf_table places, texts; /* see places.h */
};

/* It lasts until the next call. Null if there is no such table, or no memory. */
struct tf_module_names *tf_module_names(struct tf_flush *flush, const struct tf_module *entry);

#endif
