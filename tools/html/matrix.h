/* The page's communication matrix. With very many ranks, neighbours share a row and a column. */
#ifndef TF_HTML_MATRIX_H
#define TF_HTML_MATRIX_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

struct tf_matrix {
    uint32_t size, block;
    struct tf_traffic *cells;
};

struct tf_matrix tf_matrix_new(uint32_t ranks);
void tf_matrix_free(struct tf_matrix *matrix);
void tf_matrix_add(struct tf_matrix *matrix, uint32_t sender, uint32_t receiver, uint64_t messages,
                   uint64_t bytes);

/* The cells that are not empty are packed row by row: the distance from the one before, the
 * messages and the bytes. `exact` says that dropped messages were added too. */
json_t *tf_matrix_pack(const struct tf_matrix *matrix, bool exact);

#endif
