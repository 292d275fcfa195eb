/* Prints what a query selected. `selected` is as tf_query_evaluate gives it. */
#ifndef TF_SELECT_SELECTION_H
#define TF_SELECT_SELECTION_H

#include "commands/select/query.h"

/* One name a line if `as_list`, else a config file. Warns if there is nothing to print. */
void tf_selection_print(const struct tf_query *query, const struct tf_graph *graph,
                        const uint64_t *selected, bool as_list);

/* Tells on standard error which calls only the profile knows, and what they change. */
void tf_selection_report_missed(const struct tf_query *query, const struct tf_graph *graph,
                                const uint64_t *selected);

#endif
