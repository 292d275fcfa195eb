/* A call-graph query, parsed into a list of terms that each take earlier ones as their input.
 *
 *   query     = { NAME "=" set | set | "!instrument(" set { "," STRING } ")" | ";" }
 *   set       = meet { ("|" | "-") meet }
 *   meet      = pipeline { "&" pipeline }
 *   pipeline  = source { "|>" selector }
 *   source    = "%%" | "%" NAME | selector | "(" set ")" | "[" set "," set "]" "|>" selector */
#ifndef TF_SELECT_QUERY_H
#define TF_SELECT_QUERY_H

#include "commands/select/selectors.h"
#include "image/vocabulary.h"
#include "settings/ranges.h"
#include "settings/text.h"

struct tf_term {
    const struct tf_selector *selector; /* null in the first term, which is every node */
    struct tf_arguments arguments;
    uint32_t inputs[2];
};

struct tf_directive {
    uint32_t term;
    struct tf_ranges invocations[TF_DETAIL_N];
};

struct tf_query {
    TF_ARRAY(struct tf_term) terms;
    TF_ARRAY(struct tf_directive) directives; /* at least one */
};

/* `source` names the text in errors. Free the query even after one. */
bool tf_query_parse(struct tf_query *query, const char *text, const char *source, bool has_profile,
                    struct tf_error error);

void tf_query_free(struct tf_query *query);

/* To be freed: for each node, the directives that select it, as bits. */
uint64_t *tf_query_evaluate(const struct tf_query *query, const struct tf_graph *graph,
                            bool with_missed);

#endif
