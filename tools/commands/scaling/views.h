/* The forms in which tracefit scaling shows a study, one to a file. */
#ifndef TF_SCALING_VIEWS_H
#define TF_SCALING_VIEWS_H

#include <stdio.h>

#include "analysis/studies/scaling.h"

/* `assumed`: the user has not said whether the scaling is strong or weak. */
void tf_print_scaling(const struct tf_scaling *study, bool assumed, bool all);
void tf_print_scaling_json(const struct tf_scaling *study);
/* One SVG image, which refers to nothing outside it. */
void tf_plot_scaling(FILE *file, const struct tf_scaling *study);

#endif
