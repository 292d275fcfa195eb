/* What the tables of the text report have in common. */
#ifndef TF_REPORT_ROWS_H
#define TF_REPORT_ROWS_H

#include <stdbool.h>

#include "common/text.h"

#define TF_REPORT_NAME_WIDTH 46
/* Of all time: a smaller path has no row. */
#define TF_REPORT_LEAST_SHARE 0.01

static inline struct tf_phrase tf_marked(bool estimate, struct tf_phrase figure)
{
    return tf_phrase("%s%s", estimate ? "~" : "", figure.text);
}

/* Ends a row with a name, which is shortened unless `whole`. */
static inline void tf_end_row(int indent, const char *name, bool whole)
{
    printf("  %*s", indent, "");
    tf_put_name(stdout, name, whole ? SIZE_MAX : TF_REPORT_NAME_WIDTH);
    putchar('\n');
}

static inline void tf_print_rest(size_t count, size_t shown)
{
    if (count > shown)
        printf("  and %zu more; --all lists them\n", count - shown);
}

#endif
