#include "commands/report/html/html.h"

#include "commands/report/html/headline.h"
#include "commands/report/html/series.h"
#include "commands/report/html/template.h"
#include "commands/report/html/timeline.h"
#include "commands/report/html/totals.h"
#include "commands/report/html/values.h"
#include "common/command.h"
#include "common/output.h"

/* With the template and the census, which come on top, a page stays below 20 MB. */
#define DATA_BYTES 18500000U

static bool write_page(const struct tf_profile *profile, const char *directory, FILE *file)
{
    struct tf_findings found;
    if (!tf_find(&found, profile, directory))
        return false;
    struct tf_archive *archive = tf_archive_open(directory, 0);
    if (!archive) {
        tf_findings_free(&found);
        return false;
    }
    struct tf_catalog catalog = tf_catalog_new(profile);
    json_t *page = tf_page_headline(&catalog, &found);
    tf_page_totals(page, &catalog);
    tf_page_set(page, "series", tf_page_series(&catalog));
    tf_page_timeline(page, archive, &catalog, DATA_BYTES);
    tf_page_set(page, "faults", tf_page_count(tf_fault_total(&archive->faults)));
    fputs((const char *)tf_page_head, file);
    tf_page_dump(page, file);
    fputs((const char *)tf_page_tail, file);
    json_decref(page);
    tf_catalog_free(&catalog);
    tf_archive_close(archive);
    tf_findings_free(&found);
    return true;
}

int tf_html_write(const char *directory, const char *file, bool replace)
{
    struct tf_output output;
    if (!tf_output_open(&output, file, replace))
        return TF_EXIT_FAILURE;
    struct tf_profile *profile = tf_profile_load(directory);
    bool written = profile && write_page(profile, directory, output.file);
    tf_profile_free(profile);
    return tf_output_close(&output, written) ? TF_EXIT_OK : TF_EXIT_FAILURE;
}
