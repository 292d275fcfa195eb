#include "commands/report/html/matrix.h"

#include <stdlib.h>

#include "commands/report/html/values.h"

#define MOST_ROWS 512U

struct tf_traffic {
    uint64_t messages, bytes;
};

static void add(struct tf_matrix *matrix, uint32_t sender, struct tf_profile_traffic traffic)
{
    uint32_t row = sender / matrix->block, column = traffic.peer / matrix->block;
    if (row >= matrix->size || column >= matrix->size)
        return;
    matrix->cells[row * matrix->size + column].messages += traffic.messages;
    matrix->cells[row * matrix->size + column].bytes += traffic.bytes;
}

struct tf_matrix tf_matrix_new(const struct tf_profile *profile)
{
    uint32_t ranks = (uint32_t)profile->ranks.count;
    struct tf_matrix matrix = {.block = ranks > MOST_ROWS ? (ranks - 1) / MOST_ROWS + 1 : 1};
    matrix.size = (ranks + matrix.block - 1) / matrix.block;
    matrix.cells = tf_allocate(matrix.size * matrix.size, sizeof *matrix.cells);
    for (uint32_t rank = 0; rank < ranks; rank++) {
        TF_EACH (traffic, profile->ranks.at[rank].sent) {
            add(&matrix, rank, *traffic);
            matrix.filled = true;
        }
    }
    matrix.filled |= tf_is_part(profile);
    matrix.whole_run = profile->part.source == TF_FROM_INTERVALS;
    matrix.exact = matrix.filled && (profile->part.source == TF_FROM_TOTALS || matrix.whole_run);
    return matrix;
}

void tf_matrix_free(struct tf_matrix *matrix)
{
    free(matrix->cells);
}

void tf_matrix_add(struct tf_matrix *matrix, uint32_t sender, uint32_t receiver, uint64_t bytes)
{
    if (!matrix->filled)
        add(matrix, sender, (struct tf_profile_traffic){receiver, 1, bytes});
}

json_t *tf_matrix_encode(const struct tf_matrix *matrix)
{
    tf_varints varints = {0};
    for (uint32_t cell = 0, last = 0; cell < matrix->size * matrix->size; cell++) {
        if (matrix->cells[cell].messages == 0)
            continue;
        tf_varints_add(&varints, cell - last);
        tf_varints_add(&varints, matrix->cells[cell].messages);
        tf_varints_add(&varints, matrix->cells[cell].bytes);
        last = cell;
    }
    return tf_page_pack("{si si sb sb so}", "size", (int)matrix->size, "block", (int)matrix->block,
                        "exact", matrix->exact, "wholeRun", matrix->whole_run, "cells",
                        tf_varints_take(&varints));
}
