/* The sorted ends, between collecting them (pairing.c) and matching them (ends.c). */
#ifndef TF_ARCHIVE_SORT_MATCH_H
#define TF_ARCHIVE_SORT_MATCH_H

#include "common/sorter.h"
#include "read/archive/matcher.h"

struct tf_ends {
    struct tf_archive *archive;
    struct tf_sorter *requests; /* halves, each with only its `first` or `last` */
    struct tf_sorter *sends, *receives;
    struct tf_sorter *members; /* of collectives and teams */
    struct tf_sorter *locks;   /* halves */
    uint64_t count;
};

void tf_ends_init(struct tf_ends *ends, struct tf_archive *archive);
/* Takes an end or half of one, by its kind. */
void tf_ends_add(struct tf_ends *ends, const struct tf_end *end);
/* Matches them all, and frees the sorters. */
void tf_ends_match(struct tf_ends *ends, const struct tf_partners *partners);

#endif
