#include "html/matrix.h"

#include <stdlib.h>

#include "html/pack.h"

#define MOST_ROWS 512U

struct tf_traffic {
    uint64_t messages, bytes;
};

struct tf_matrix tf_matrix_new(uint32_t ranks)
{
    uint32_t block = ranks > MOST_ROWS ? (ranks - 1) / MOST_ROWS + 1 : 1;
    uint32_t size = (ranks + block - 1) / block;
    return (struct tf_matrix){size, block, tf_allocate(size * size, sizeof(struct tf_traffic))};
}

void tf_matrix_free(struct tf_matrix *matrix)
{
    free(matrix->cells);
}

void tf_matrix_add(struct tf_matrix *matrix, uint32_t sender, uint32_t receiver, uint64_t messages,
                   uint64_t bytes)
{
    uint32_t row = sender / matrix->block, column = receiver / matrix->block;
    if (row >= matrix->size || column >= matrix->size)
        return;
    matrix->cells[row * matrix->size + column].messages += messages;
    matrix->cells[row * matrix->size + column].bytes += bytes;
}

json_t *tf_matrix_pack(const struct tf_matrix *matrix, bool exact)
{
    tf_packed packed = {0};
    for (uint32_t cell = 0, last = 0; cell < matrix->size * matrix->size; cell++) {
        if (matrix->cells[cell].messages == 0)
            continue;
        tf_pack(&packed, cell - last);
        tf_pack(&packed, matrix->cells[cell].messages);
        tf_pack(&packed, matrix->cells[cell].bytes);
        last = cell;
    }
    return tf_page_pack("{si si sb so}", "size", (int)matrix->size, "block", (int)matrix->block,
                        "exact", exact, "cells", tf_packed_take(&packed));
}
