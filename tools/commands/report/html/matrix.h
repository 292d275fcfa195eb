/* The page's communication matrix. With very many ranks, neighbours share a row and a column. */
#ifndef TF_HTML_MATRIX_H
#define TF_HTML_MATRIX_H

#include "read/profile/profile.h"

struct tf_matrix {
    uint32_t size, block;
    bool filled;    /* from the profile, so that the timeline's messages are not needed */
    bool exact;     /* and that from the stored totals, which count dropped messages too */
    bool whole_run; /* although the page is of a stretch of it */
    struct tf_traffic *cells;
};

struct tf_matrix tf_matrix_new(const struct tf_profile *profile);
void tf_matrix_free(struct tf_matrix *matrix);
/* Takes a message of the timeline, which counts unless the matrix is filled. */
void tf_matrix_add(struct tf_matrix *matrix, uint32_t sender, uint32_t receiver, uint64_t bytes);

/* The cells that are not empty are encoded row by row: the distance from the one before, the
 * messages and the bytes. */
json_t *tf_matrix_encode(const struct tf_matrix *matrix);

#endif
