#include "commands/select/selection.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/command.h"
#include "common/text.h"
#include "settings/ini.h"

#define MAX_REPORTED 50
#define NAME_WIDTH 100

struct choice {
    const char *name;
    uint64_t directives;
};

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct choice *)a)->name, ((const struct choice *)b)->name);
}

/* Rules go by name, so functions that share a name share a rule. */
static size_t choose(const struct tf_graph *graph, const uint64_t *selected, struct choice *choices)
{
    size_t count = 0;
    for (size_t node = 0; node < graph->nodes.count; node++)
        if (selected[node] && tf_node_is_traceable(&graph->nodes.at[node]))
            choices[count++] = (struct choice){graph->nodes.at[node].name, selected[node]};
    tf_sort(choices, count, sizeof *choices, by_name);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        if (distinct && by_name(&choices[distinct - 1], &choices[i]) == 0)
            choices[distinct - 1].directives |= choices[i].directives;
        else
            choices[distinct++] = choices[i];
    }
    return distinct;
}

static void print_head(const char *name)
{
    bool plain =
        !name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_:.")];
    if (plain && *name) {
        printf("\n[region %s]\n", name);
        return;
    }
    fputs("\n[region \"", stdout);
    for (const unsigned char *c = (const unsigned char *)name; *c; c++) {
        if (*c < ' ' || *c > '~')
            printf("\\x%02x", *c);
        else
            printf(*c == '"' || *c == '\\' ? "\\%c" : "%c", *c);
    }
    puts("\"]");
}

static void print_ranges(unsigned level, const struct tf_ranges *ranges)
{
    printf("%s = ", tf_detail_name(level));
    for (const struct tf_range *range = ranges->at; range < ranges->at + ranges->count; range++) {
        fputs(range == ranges->at ? "" : ", ", stdout);
        if (range->last == TF_ENDLESS && range->first == 1)
            fputs("all", stdout);
        else if (range->last == TF_ENDLESS)
            printf("%" PRIu64 "-", range->first);
        else if (range->last == range->first)
            printf("%" PRIu64, range->first);
        else
            printf("%" PRIu64 "-%" PRIu64, range->first, range->last);
    }
    putchar('\n');
}

static void print_rule(const struct tf_query *query, const struct choice *choice)
{
    print_head(choice->name);
    for (size_t i = 0; i < query->directives.count; i++)
        for (unsigned level = 0; level < TF_DETAIL_N; level++)
            if (choice->directives >> i & 1 && query->directives.at[i].invocations[level].count)
                print_ranges(level, &query->directives.at[i].invocations[level]);
}

void tf_selection_print(const struct tf_query *query, const struct tf_graph *graph,
                        const uint64_t *selected, bool as_list)
{
    struct choice *choices = tf_allocate(graph->nodes.count, sizeof *choices);
    size_t count = choose(graph, selected, choices);
    if (!as_list)
        printf("# %s selected by tracefit select. Name this file in TRACEFIT_CONFIG.\n"
               "format = %d\n\n[settings]\nlevel = count\n",
               tf_plural(count, "region").text, TF_CONFIG_FORMAT);
    for (size_t i = 0; i < count; i++) {
        if (as_list) {
            tf_put_line_text(stdout, choices[i].name, "");
            putchar('\n');
        } else {
            print_rule(query, &choices[i]);
        }
    }
    free(choices);
    if (count)
        return;
    for (size_t node = 0; node < graph->nodes.count; node++)
        if (selected[node]) {
            tf_warn("the query selects only functions of system libraries, such as %s, which "
                    "cannot be traced; '|> callers' selects those that call them",
                    tf_short_name(graph->nodes.at[node].name, NAME_WIDTH).text);
            return;
        }
    tf_warn("the query selects nothing");
}

static size_t report_edges(const struct tf_graph *graph, bool print)
{
    size_t count = 0;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        struct tf_node *caller = &graph->nodes.at[i];
        TF_EACH (edge, caller->edges[TF_TO_CALLEES])
            if (edge->kind == TF_EDGE_MISSED && ++count <= MAX_REPORTED && print)
                tf_warn("  %s -> %s", tf_short_name(caller->name, NAME_WIDTH).text,
                        tf_short_name(graph->nodes.at[edge->other].name, NAME_WIDTH).text);
    }
    if (print && count > MAX_REPORTED)
        tf_warn("  and %zu more", count - MAX_REPORTED);
    return count;
}

/* Reports the nodes that are in `now` but not in `before`. */
static size_t report_change(const struct tf_graph *graph, const uint64_t *before,
                            const uint64_t *now, const char *change)
{
    size_t count = 0;
    for (size_t node = 0; node < graph->nodes.count; node++) {
        if (!(now[node] & ~before[node]) || !tf_node_is_traceable(&graph->nodes.at[node]))
            continue;
        if (!count)
            tf_warn("these calls %s the selection:", change);
        if (++count <= MAX_REPORTED)
            tf_warn("  %s", tf_short_name(graph->nodes.at[node].name, NAME_WIDTH).text);
    }
    if (count > MAX_REPORTED)
        tf_warn("  and %zu more", count - MAX_REPORTED);
    return count;
}

void tf_selection_report_missed(const struct tf_query *query, const struct tf_graph *graph,
                                const uint64_t *selected)
{
    size_t count = report_edges(graph, false);
    if (!count)
        return;
    tf_warn("the profile has %s that the static call graph missed:",
            tf_plural(count, "indirect call").text);
    report_edges(graph, true);
    uint64_t *without = tf_query_evaluate(query, graph, false);
    size_t changes = report_change(graph, without, selected, "add to");
    changes += report_change(graph, selected, without, "remove from");
    if (!changes)
        tf_warn("these calls do not change the selection");
    free(without);
}
