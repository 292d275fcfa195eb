#include "commands/report/html/html.h"

#include "commands/report/html/findings.h"
#include "commands/report/html/headline.h"
#include "commands/report/html/lost.h"
#include "commands/report/html/series.h"
#include "commands/report/html/source.h"
#include "commands/report/html/template.h"
#include "commands/report/html/timeline.h"
#include "commands/report/html/totals.h"
#include "commands/report/html/values.h"

/* With the template, the windows and the histogram of calls, which come on top, a page stays below
 * 20 MB. */
#define DATA_BYTES 18500000U

static void write_page(const struct tf_analysis *analysis, struct tf_survey *survey, FILE *file)
{
    struct tf_catalog catalog = tf_catalog_new(analysis->profile);
    json_t *page = tf_page_headline(analysis);
    tf_page_set(page, "tooShort", json_boolean(tf_is_too_short(&analysis->found)));
    tf_page_set(page, "findings", tf_page_findings(&catalog, &analysis->found, &survey->lanes));
    tf_page_set(page, "lost", tf_page_lost_time(&catalog, &analysis->found.waiting));
    tf_page_totals(page, &catalog, &analysis->overview);
    tf_page_set(page, "series", tf_page_series(&catalog, analysis->overview.parallelism));
    tf_page_set(page, "source", tf_page_source(&catalog, &analysis->lines));
    tf_page_timeline(page, survey, &catalog, &analysis->found, DATA_BYTES);
    tf_page_set(page, "faults", tf_page_count(tf_fault_total(&analysis->archive->faults)));
    fputs((const char *)tf_page_head, file);
    tf_page_dump(page, file);
    fputs((const char *)tf_page_tail, file);
    json_decref(page);
    tf_catalog_free(&catalog);
}

bool tf_html_write(const struct tf_analysis_request *request, FILE *file)
{
    struct tf_survey survey = {0};
    struct tf_search_guest guest = tf_survey_guest(&survey);
    struct tf_analysis_request with_survey = *request;
    struct tf_analysis analysis;
    with_survey.guest = &guest;
    bool good = tf_analyse(&analysis, &with_survey);
    if (good) {
        write_page(&analysis, &survey, file);
        tf_analysis_free(&analysis);
    }
    tf_survey_free(&survey);
    return good;
}
