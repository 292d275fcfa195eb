/* What the page gathers during the search for findings, which reads and pairs the events anyway:
 * which windows it can hold, and the messages. */
#ifndef TF_HTML_SURVEY_H
#define TF_HTML_SURVEY_H

#include "analysis/findings/search.h"
#include "commands/report/html/arrows.h"
#include "commands/report/html/matrix.h"

/* Starts zeroed. */
struct tf_survey {
    struct tf_archive *archive;
    struct tf_lanes lanes;
    struct tf_page_windows *windows;
    struct tf_arrows arrows;
    struct tf_matrix matrix;
};

struct tf_search_guest tf_survey_guest(struct tf_survey *survey);
void tf_survey_free(struct tf_survey *survey);

#endif
