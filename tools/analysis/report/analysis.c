#include "analysis/report/analysis.h"

#include "analysis/findings/search.h"
#include "read/profile/load.h"

bool tf_analyse(struct tf_analysis *analysis, const char *path)
{
    analysis->profile = tf_profile_load(path);
    if (!analysis->profile || !tf_find(&analysis->found, analysis->profile, path)) {
        tf_profile_free(analysis->profile);
        return false;
    }
    analysis->overview = tf_overview_of(analysis->profile);
    return true;
}

void tf_analysis_free(struct tf_analysis *analysis)
{
    tf_findings_free(&analysis->found);
    tf_profile_free(analysis->profile);
}
