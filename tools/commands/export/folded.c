/* Folded stacks: a line for each call path, with its exclusive nanoseconds. */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/outside.h"
#include "commands/export/formats.h"

void tf_write_folded(FILE *file, const struct tf_profile *profile, const struct tf_call_tree *tree,
                     const char *prefix)
{
    TF_ARRAY(uint32_t) stack = {0};
    TF_EACH (node, tree->nodes) {
        if (node->exclusive == 0)
            continue;
        const struct tf_call_node *frame = node;
        for (;; frame = &tree->nodes.at[frame->parent]) {
            *TF_APPEND(stack) = frame->function;
            if (frame->parent == TF_NONE)
                break;
        }
        fprintf(file, "%s%s", prefix, frame->flags & TF_PATH_FLAT ? TF_UNKNOWN_CALLERS ";" : "");
        while (stack.count) {
            tf_put_line_text(file, profile->functions.at[stack.at[--stack.count]].name, ";");
            fputc(stack.count ? ';' : ' ', file);
        }
        fprintf(file, "%" PRIu64 "\n", node->exclusive);
    }
    free(stack.at);
    for (unsigned which = 0; which < TF_OUTSIDE_N; which++) {
        struct tf_outside outside = tf_time_outside(profile, which);
        if (outside.time)
            fprintf(file, "%s%s %" PRIu64 "\n", prefix, outside.name, outside.time);
    }
}
