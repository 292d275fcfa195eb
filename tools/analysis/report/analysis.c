#include "analysis/report/analysis.h"

#include "analysis/findings/search.h"
#include "analysis/lines/late_names.h"
#include "read/profile/load.h"

bool tf_analyse(struct tf_analysis *analysis, const struct tf_analysis_request *request)
{
    const struct tf_file_options *files = &request->files;
    analysis->profile = tf_profile_load_part(request->path, &request->part);
    if (!analysis->profile)
        return false;
    tf_add_late_names(analysis->profile, &files->search);
    tf_label_functions(analysis->profile, request->whole_names);
    if (!tf_find(&analysis->found, analysis->profile, request->path)) {
        tf_profile_free(analysis->profile);
        return false;
    }
    analysis->overview = tf_overview_of(analysis->profile);
    analysis->lines = files->lines ? tf_find_hot_lines(analysis->profile, &files->search)
                                   : (struct tf_hot_lines){0};
    return true;
}

void tf_analysis_free(struct tf_analysis *analysis)
{
    tf_hot_lines_free(&analysis->lines);
    tf_findings_free(&analysis->found);
    tf_profile_free(analysis->profile);
}
