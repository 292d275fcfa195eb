#include "analysis/report/analysis.h"

#include "analysis/lines/late_names.h"
#include "common/progress.h"
#include "read/archive/open.h"
#include "read/profile/load.h"

static bool analyse(struct tf_analysis *analysis, const struct tf_analysis_request *request)
{
    const struct tf_file_options *files = &request->files;
    analysis->profile = tf_profile_load_part(request->path, &request->part);
    if (!analysis->profile)
        return false;
    tf_add_late_names(analysis->profile, &files->search);
    tf_label_functions(analysis->profile, request->whole_names);
    analysis->archive = tf_archive_open(request->path, NULL);
    if (!analysis->archive ||
        !tf_find(&analysis->found, analysis->profile, analysis->archive, request->guest)) {
        tf_archive_close(analysis->archive);
        tf_profile_free(analysis->profile);
        return false;
    }
    analysis->overview = tf_overview_of(analysis->profile);
    analysis->lines = files->lines ? tf_find_hot_lines(analysis->profile, &files->search)
                                   : (struct tf_hot_lines){0};
    return true;
}

bool tf_analyse(struct tf_analysis *analysis, const struct tf_analysis_request *request)
{
    tf_progress_start("analysing", 0);
    bool good = analyse(analysis, request);
    tf_progress_end();
    return good;
}

void tf_analysis_free(struct tf_analysis *analysis)
{
    tf_hot_lines_free(&analysis->lines);
    tf_findings_free(&analysis->found);
    tf_archive_close(analysis->archive);
    tf_profile_free(analysis->profile);
}
