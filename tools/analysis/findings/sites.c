#include "analysis/findings/sites.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/findings/blame.h"
#include "settings/text.h"

#define MOST_LISTED 6U
#define NAME_WIDTH 32U

static bool is_template_of_system(const struct tf_profile_function *function)
{
    return tf_starts_with(function->file, "/usr/include/") ||
           strstr(function->file, "/include/c++/") || tf_starts_with(function->mangled, "_ZNSt") ||
           tf_starts_with(function->mangled, "_ZSt") ||
           tf_starts_with(function->mangled, "_ZN9__gnu_cxx");
}

bool tf_is_users_function(const struct tf_profile *profile, uint32_t function)
{
    const struct tf_profile_function *it = &profile->functions.at[function];
    return it->activity == TF_ACTIVITY_USEFUL && it->class_ != TF_CLASS_OPENMP &&
           it->name[0] != '(' && !tf_has_other_owner(profile, function) &&
           !is_template_of_system(it);
}

uint32_t tf_owner_of_site(const struct tf_profile *profile, const struct tf_profile_site *site)
{
    TF_EACH (function, site->stack)
        if (tf_is_users_function(profile, *function))
            return *function;
    return TF_NONE;
}

void tf_list_site(struct tf_finding *finding, const struct tf_profile *profile,
                  const struct tf_profile_site *site)
{
    char *line = NULL;
    uint32_t listed = 0, latest = TF_NONE;
    TF_EACH (id, site->stack) {
        const struct tf_profile_function *function = &profile->functions.at[*id];
        if (*id == latest || strcmp(function->name, "_start") == 0 ||
            !(tf_is_users_function(profile, *id) || function->activity == TF_ACTIVITY_MPI))
            continue;
        char *inner = line;
        line = tf_format(
            "%s%s%s", listed < MOST_LISTED ? tf_short_name(function->name, NAME_WIDTH).text : "...",
            inner ? " > " : "", inner ?: "");
        free(inner);
        latest = *id;
        if (listed++ == MOST_LISTED)
            break;
    }
    if (listed > 1)
        *TF_APPEND(finding->listing) = line;
    else
        free(line);
}

double tf_gain_of(const struct tf_profile *profile, const double *busy, const double *losses)
{
    double before = 0, after = 0;
    for (size_t rank = 0; rank < profile->ranks.count; rank++) {
        before = fmax(before, busy[rank]);
        after = fmax(after, busy[rank] - losses[rank]);
    }
    return before - after;
}

static int by_amount(const void *left, const void *right, void *amounts)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    TF_ORDER_BY(((const double *)amounts)[b], ((const double *)amounts)[a]);
    TF_ORDER_BY(a, b);
    return 0;
}

void tf_rank_by(struct tf_finding *finding, const struct tf_profile *profile, const double *amounts,
                double share)
{
    double most = 0;
    for (uint32_t rank = 0; rank < profile->ranks.count; rank++)
        most = fmax(most, amounts[rank]);
    for (uint32_t rank = 0; rank < profile->ranks.count; rank++)
        if (amounts[rank] > 0 && amounts[rank] >= share * most)
            *TF_APPEND(finding->ranks) = rank;
    if (finding->ranks.count)
        qsort_r(finding->ranks.at, finding->ranks.count, sizeof *finding->ranks.at, by_amount,
                (void *)amounts);
}
