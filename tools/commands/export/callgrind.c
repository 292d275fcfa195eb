/* The Callgrind format. Its readers take a function's inclusive time to be the sum of the calls to
 * it. So recursive calls are written with their count and no time, and outermost calls get a
 * caller of their own. The format cannot mark an estimate, so comments do. */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/outside.h"
#include "commands/export/formats.h"

struct edge {
    uint32_t caller, callee;
    uint64_t calls, inclusive;
    uint32_t estimated;
};

struct callgrind_writer {
    FILE *file;
    const struct tf_profile *profile;
    const char *title;
    struct tf_names names, files; /* those that have been written, for name compression */
};

static int by_caller(const void *left, const void *right)
{
    const struct edge *a = left, *b = right;
    TF_ORDER_BY(a->caller, b->caller);
    TF_ORDER_BY(a->callee, b->callee);
    return 0;
}

static void put_name(FILE *file, const char *key, struct tf_names *known, const char *name)
{
    size_t count = known->texts.count;
    uint32_t index = tf_names_add(known, *name ? name : "???");
    fprintf(file, "%s=(%u)", key, index + 1);
    if (index == count) {
        fputc(' ', file);
        tf_put_line_text(file, known->texts.at[index], "");
    }
    fputc('\n', file);
}

/* Returns its line. The two indexes after the last function are the made-up callers. */
static uint32_t put_function(struct callgrind_writer *writer, uint32_t index, bool called)
{
    size_t count = writer->profile->functions.count;
    const struct tf_profile_function *function =
        index < count ? &writer->profile->functions.at[index] : NULL;
    put_name(writer->file, called ? "cfi" : "fl", &writer->files, function ? function->file : "");
    put_name(writer->file, called ? "cfn" : "fn", &writer->names,
             function         ? function->name
             : index == count ? writer->title
                              : TF_UNKNOWN_CALLERS);
    return function ? function->line : 0;
}

static void put_estimated(FILE *file, uint32_t flags)
{
    if (flags & TF_ESTIMATED_ALL)
        fprintf(file, "# estimated:%s%s%s\n", flags & TF_ESTIMATED_CALLS ? " calls" : "",
                flags & TF_ESTIMATED_INCLUSIVE ? " inclusive" : "",
                flags & TF_ESTIMATED_EXCLUSIVE ? " exclusive" : "");
}

static void put_calls(struct callgrind_writer *writer, uint32_t line, const struct edge *edge)
{
    put_estimated(writer->file, edge->estimated);
    if (!edge->calls)
        fputs("# the calls were not counted\n", writer->file);
    uint32_t callee_line = put_function(writer, edge->callee, true);
    /* Readers would take the time of a call that is never made for the caller's own. */
    fprintf(writer->file, "calls=%" PRIu64 " %u\n%u %" PRIu64 "\n", edge->calls ? edge->calls : 1,
            callee_line, line, edge->inclusive);
}

static void put_header(FILE *file, const struct tf_profile *profile,
                       const struct tf_call_tree *tree, uint64_t total)
{
    uint32_t flags = 0;
    TF_EACH (node, tree->nodes)
        flags |= node->flags;
    fputs("# callgrind format\nversion: 1\ncreator: tracefit " TF_VERSION "\ncmd: ", file);
    tf_put_line_text(file, profile->program, "");
    if (flags & TF_ESTIMATED_ALL)
        fputs("\ndesc: Estimates: some figures are; the comments in this file say which", file);
    if (flags & TF_NODE_SAMPLED)
        fputs("\ndesc: Samples: calls that only samples saw were not counted, and appear as 1",
              file);
    fprintf(file, "\npositions: line\nevent: ns : Time in ns\nevents: ns\nsummary: %" PRIu64 "\n",
            total);
}

void tf_write_callgrind(FILE *file, const struct tf_profile *profile,
                        const struct tf_call_tree *tree, const char *title)
{
    struct callgrind_writer writer = {.file = file, .profile = profile, .title = title};
    uint32_t count = (uint32_t)profile->functions.count;
    uint64_t *own = tf_allocate(count + 2, sizeof *own), total = 0;
    struct edge *edges = tf_allocate(tree->nodes.count, sizeof *edges), *end = edges;
    TF_EACH (node, tree->nodes) {
        uint32_t caller = node->parent != TF_NONE ? tree->nodes.at[node->parent].function
                                                  : count + !!(node->flags & TF_PATH_FLAT);
        *end++ = (struct edge){caller, node->function, node->calls,
                               node->flags & TF_PATH_RECURSIVE ? 0 : node->inclusive,
                               node->flags & (TF_ESTIMATED_CALLS | TF_ESTIMATED_INCLUSIVE)};
        own[node->function] += node->exclusive;
        total += node->exclusive;
    }
    tf_sort(edges, tree->nodes.count, sizeof *edges, by_caller);
    uint32_t outside_flags = 0;
    for (unsigned which = 0; which < TF_OUTSIDE_N; which++) {
        struct tf_outside outside = tf_time_outside(profile, which);
        own[count] += outside.time;
        outside_flags |= outside.estimated ? TF_ESTIMATED_EXCLUSIVE : 0;
    }

    put_header(file, profile, tree, total + own[count]);
    struct edge *edge = edges;
    for (uint32_t index = 0; index < count + 2; index++) {
        if (own[index] == 0 && (edge == end || edge->caller != index))
            continue;
        fputc('\n', file);
        put_estimated(file, index < count    ? profile->functions.at[index].estimated
                            : index == count ? outside_flags
                                             : 0);
        uint32_t line = put_function(&writer, index, false);
        fprintf(file, "%u %" PRIu64 "\n", line, own[index]);
        for (; edge < end && edge->caller == index; edge++) {
            if (edge + 1 < end && by_caller(edge, edge + 1) == 0) {
                edge[1].calls += edge->calls;
                edge[1].inclusive += edge->inclusive;
                edge[1].estimated |= edge->estimated;
            } else {
                put_calls(&writer, line, edge);
            }
        }
    }
    tf_names_free(&writer.names);
    tf_names_free(&writer.files);
    free(edges);
    free(own);
}
