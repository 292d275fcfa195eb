/* Places in the source, as the debug information gives them for addresses, and the time at each.
 *
 * A scope is the text of a function, as far as its time is that of one function of the profile: the
 * same, one that it was inlined into, or a construct or region that it has opened. A line is in a
 * scope. A site is a line together with the chain of inlined calls that leads to it. */
#ifndef TF_LINES_PLACES_H
#define TF_LINES_PLACES_H

#include <stdbool.h>

#include "common/map.h"
#include "symbols/symbols.h"

struct tf_source_scope {
    uint32_t function;
    const char *name; /* null if the code has no symbol */
    bool is_inlined;
    uint32_t file;        /* in tf_source_places.files; TF_NONE without debug information */
    uint32_t first, last; /* lines; each is 0 if it is unknown */
};

struct tf_source_line {
    uint32_t scope;
    uint32_t number; /* 0 for code that the compiler gives no line */
    uint64_t time, samples;
    uint64_t total;                /* with what was inlined at it */
    uint32_t sites, heaviest_site; /* of those that have time */
};

struct tf_source_site {
    uint32_t line;
    uint32_t caller; /* the site of the inlined call, or TF_NONE */
    uint32_t depth;  /* how many callers it has */
    uint64_t time;
};

/* A zeroed one is empty. */
struct tf_source_places {
    TF_ARRAY(struct tf_source_scope) scopes;
    TF_ARRAY(struct tf_source_line) lines;
    TF_ARRAY(struct tf_source_site) sites;
    struct tf_names files, names, scope_keys;
    struct tf_map line_at, site_at;
};

/* The site of an address whose time is that of `function`. `symbols` may be null. */
uint32_t tf_site_at(struct tf_source_places *places, struct tf_symbols *symbols, uint32_t function,
                    uint64_t address);

void tf_site_add_time(struct tf_source_places *places, uint32_t site, uint64_t time,
                      uint64_t samples);

static inline struct tf_source_line *tf_line_of(const struct tf_source_places *places,
                                                uint32_t site)
{
    return &places->lines.at[places->sites.at[site].line];
}

void tf_source_places_free(struct tf_source_places *places);

#endif
