/* The page's regions, call paths and efficiencies. */
#ifndef TF_HTML_TOTALS_H
#define TF_HTML_TOTALS_H

#include "commands/report/html/catalog.h"
#include "flush/job/efficiency.h"

/* Which efficiencies mean something for a run. */
struct tf_paradigms {
    bool mpi, openmp;
};

struct tf_paradigms tf_paradigms_of(const struct tf_profile *profile);
json_t *tf_page_efficiency(struct tf_efficiency efficiency, struct tf_paradigms paradigms);

/* Sets `efficiency`, `regions`, `paths`, `pathsLeftOut` and `seenByLevel`. */
void tf_page_totals(json_t *page, const struct tf_catalog *catalog);

#endif
