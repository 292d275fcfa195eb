/* The one analysis of a run that `tracefit report` prints, as text or as a page. */
#ifndef TF_ANALYSIS_REPORT_ANALYSIS_H
#define TF_ANALYSIS_REPORT_ANALYSIS_H

#include "analysis/findings/search.h"
#include "analysis/lines/hot_lines.h"
#include "analysis/overview.h"

/* How to use the program's files, as they are now. */
struct tf_file_options {
    bool lines;             /* look up lines and loops, and read their text */
    struct tf_words search; /* directories that have moved files: see read/source/search.h */
};

struct tf_analysis_request {
    const char *path; /* an output directory or an .otf2 file */
    struct tf_part_request part;
    struct tf_file_options files;
    bool whole_names;                    /* in findings */
    const struct tf_search_guest *guest; /* or null */
};

struct tf_analysis {
    struct tf_profile *profile;
    struct tf_archive *archive; /* with the faults that the search has found */
    struct tf_overview overview;
    struct tf_findings found;
    struct tf_hot_lines lines; /* empty unless they were asked for */
};

/* False after saying why the trace cannot be read. */
bool tf_analyse(struct tf_analysis *analysis, const struct tf_analysis_request *request);
/* Only after a success. */
void tf_analysis_free(struct tf_analysis *analysis);

#endif
