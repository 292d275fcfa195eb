/* The tables of tracefit report, on standard output. */
#ifndef TF_REPORT_TABLES_H
#define TF_REPORT_TABLES_H

#include "read/profile/profile.h"

void tf_print_efficiency(const struct tf_profile *profile);
void tf_print_functions(const struct tf_profile *profile, size_t most);
void tf_print_call_paths(const struct tf_profile *profile);
void tf_print_intervals(const struct tf_profile *profile);

#endif
