#include "analysis/findings/effects.h"

#include "analysis/findings/blame.h"

/* Time in the kernel has no stack, so samples give that of I/O to a caller of its function. */
static bool is_kernel_time_of(const struct tf_profile *profile, const struct tf_finding *effect,
                              const struct tf_finding *io)
{
    if (!effect->ranks.count || *effect->ranks.at != *io->ranks.at || effect->cost > io->cost ||
        !profile->functions.at[effect->function].sampled)
        return false;
    TF_EACH (thread, profile->ranks.at[*io->ranks.at].threads)
        TF_EACH (path, thread->paths)
            if (path->function == io->function &&
                tf_is_beneath(thread, (uint32_t)(path - thread->paths.at), effect->function))
                return true;
    return false;
}

/* A finding on steps may name a caller of the function in which their time is spent. */
static bool names_same_code(const struct tf_profile *profile, const struct tf_finding *effect,
                            const struct tf_finding *cause)
{
    if (effect->function == cause->function ||
        (cause->kind == TF_FINDING_LOCK && effect->function == cause->waits_in))
        return true;
    if (cause->kind == TF_FINDING_IO)
        return is_kernel_time_of(profile, effect, cause);
    if (cause->kind > TF_FINDING_STALL || !cause->ranks.count)
        return false;
    TF_EACH (thread, profile->ranks.at[*cause->ranks.at].threads)
        TF_EACH (path, thread->paths)
            if (path->function == effect->function && 2 * (double)path->inclusive >= effect->cost &&
                tf_is_beneath(thread, (uint32_t)(path - thread->paths.at), cause->function))
                return true;
    return false;
}

/* The others wait for a rank whose threads hold each other up, in whichever function. */
static bool waits_for_threads(const struct tf_profile *profile, const struct tf_finding *effect,
                              const struct tf_finding *cause)
{
    if (!cause->is_within_ranks || effect->is_within_ranks || effect->kind < TF_FINDING_IMBALANCE ||
        effect->kind > TF_FINDING_LATE_RECEIVER || 2 * cause->cost < effect->cost)
        return false;
    TF_EACH (rank, cause->ranks)
        if (effect->ranks.count && *rank == *effect->ranks.at &&
            cause->ranks.count < profile->ranks.count)
            return true;
    return effect->function == cause->function;
}

/* A rank that slows down or blocks also makes others wait. Where two findings name one function,
 * the earlier kind says more, unless it is much the smaller. A job that is stuck waits for that. */
static bool follows_from(const struct tf_profile *profile, const struct tf_finding *effect,
                         const struct tf_finding *cause)
{
    if (tf_is_ending(cause))
        return tf_is_stuck(cause) && effect->kind >= TF_FINDING_SPIKES;
    if (waits_for_threads(profile, effect, cause))
        return true;
    bool is_vague = effect->kind == TF_FINDING_SPIKES || effect->kind == TF_FINDING_STALL;
    bool says_more =
        effect->kind >= TF_FINDING_IMBALANCE
            ? cause->kind < TF_FINDING_IMBALANCE
            : is_vague && (cause->kind == TF_FINDING_LOCK || cause->kind == TF_FINDING_IO);
    return says_more && effect->kind != TF_FINDING_MEMORY && effect->function != TF_NONE &&
           2 * cause->cost >= effect->cost && names_same_code(profile, effect, cause);
}

/* A cause that has no case in the timeline takes that of its effect, if the time and rank fit. */
static void pass_on_case(const struct tf_finding *effect, struct tf_finding *cause)
{
    bool is_its_rank = cause->ranks.count == 0;
    TF_EACH (rank, cause->ranks)
        is_its_rank |= *rank == effect->cause.rank;
    if (tf_is_ending(cause) || cause->cause.to > 0 || cause->wait.to > 0 || !is_its_rank ||
        effect->cause.from < cause->from || effect->cause.to > cause->to)
        return;
    cause->cause = effect->cause;
    cause->wait = effect->wait;
}

void tf_drop_effects(struct tf_findings *found, const struct tf_profile *profile)
{
    for (size_t i = found->findings.count; i-- > 0;) {
        struct tf_finding *effect = &found->findings.at[i];
        bool follows = false;
        TF_EACH (cause, found->findings) {
            if (follows_from(profile, effect, cause)) {
                follows = true;
                pass_on_case(effect, cause);
            }
        }
        if (follows) {
            tf_finding_free(effect);
            *effect = found->findings.at[--found->findings.count];
        }
    }
}
