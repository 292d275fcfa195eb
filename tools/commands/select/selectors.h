/* The selectors of the query language, in one table: each turns sets of nodes into another. */
#ifndef TF_SELECT_SELECTORS_H
#define TF_SELECT_SELECTORS_H

#include <regex.h>

#include "analysis/callgraph/graph.h"

enum tf_parameters {
    TF_TAKES_NOTHING,
    TF_TAKES_NAME,       /* ("regex") */
    TF_TAKES_PATH,       /* ("regex"), which may start at any directory */
    TF_TAKES_DEPTH,      /* () or (3) */
    TF_TAKES_COMPARISON, /* ("<=", 3) */
    TF_TAKES_TIME,       /* ("<=", 2e9) or ("<=", "2s") */
    TF_TAKES_SHARE,      /* ("<=", 0.4) or ("<=", "40%") */
};

enum { TF_LESS = 1, TF_EQUAL = 2, TF_GREATER = 4 };

struct tf_arguments {
    regex_t *regex;
    bool names_parameters; /* the regex has a literal parenthesis */
    bool names_symbol;     /* it starts like a mangled name */
    unsigned comparison;   /* the outcomes that pass, as bits */
    double number;
};

/* A set has one bool for each node. */
struct tf_application {
    const struct tf_selector *selector;
    const struct tf_arguments *arguments;
    const struct tf_graph *graph;
    bool with_missed; /* whether TF_EDGE_MISSED is followed */
    const bool *inputs[2];
};

struct tf_selector {
    const char *name;
    enum tf_parameters parameters;
    unsigned input_count;
    bool needs_profile;
    /* One of these: a test for each node of the input, or what fills the empty `result`. */
    bool (*keeps)(const struct tf_application *application, const struct tf_node *node);
    void (*fills)(const struct tf_application *application, bool *result);
    unsigned variant; /* a figure or a direction */
};

/* The last has no name. */
extern const struct tf_selector tf_selectors[];

void tf_selector_apply(const struct tf_application *application, bool *result);

#endif
