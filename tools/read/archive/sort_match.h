/* The second half of matching: sorts the participants that matcher.c has collected so that partners
 * lie side by side, and merges them. */
#ifndef TF_ARCHIVE_SORT_MATCH_H
#define TF_ARCHIVE_SORT_MATCH_H

#include "common/sorter.h"
#include "read/archive/participant.h"

struct tf_sort_match {
    struct tf_archive *archive;
    struct tf_sorter *requests; /* halves, each with only its `first` or `last` */
    struct tf_sorter *sends, *receives;
    struct tf_sorter *members; /* of collectives and teams */
    struct tf_sorter *locks;   /* halves */
    uint64_t count;
};

void tf_sort_match_init(struct tf_sort_match *sorted, struct tf_archive *archive);
/* Takes a participant or half of one, by its kind. */
void tf_sort_match_add(struct tf_sort_match *sorted, const struct tf_participant *participant);
/* Matches them all, and frees the sorters. */
void tf_sort_match_finish(struct tf_sort_match *sorted, const struct tf_match_visitor *visitor);

#endif
