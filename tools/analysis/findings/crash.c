#include "analysis/findings/crash.h"

#include <ctype.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/findings/death.h"
#include "analysis/findings/detector.h"
#include "analysis/findings/fates.h"
#include "analysis/findings/job_end.h"
#include "analysis/findings/stack.h"
#include "read/profile/waiting.h"

#define MOST_FRAMES 12U
/* Of the time up to a rank's death, what the timeline shows as its last moments. */
#define LAST_SHARE 0.03
/* How long a launcher may let the other ranks run on after one has gone. */
#define LAUNCHER_NS 2e9

static bool uses_mpi(const struct tf_profile *profile)
{
    return profile->ranks.count > 1 ||
           (profile->summary && tf_texts_have(&profile->summary->hooks, tf_hook_name(TF_HOOK_MPI)));
}

static struct tf_phrase capitalised(struct tf_phrase phrase)
{
    phrase.text[0] = (char)toupper((unsigned char)phrase.text[0]);
    return phrase;
}

/* The sentences up to a null, of which any may be empty. To be freed. */
static char *join(const char *const *sentences)
{
    char *text = tf_copy_text("");
    for (; *sentences; sentences++) {
        char *longer = tf_format("%s%s%s", text, *text && **sentences ? " " : "", *sentences);
        free(text);
        text = longer;
    }
    return text;
}

static struct tf_phrase describe_others(const struct tf_profile_ending *usual, size_t count,
                                        size_t others)
{
    if (!usual)
        return (struct tf_phrase){""};
    struct tf_phrase who = count < others ? tf_plural(count, "other rank")
                           : count == 1 ? tf_phrase("the other rank")
                                        : tf_phrase("the other %s", tf_plural(count, "rank").text);
    if (usual->state == TF_RANK_MISSING)
        return tf_phrase("The launcher then killed %s, which left no image.", who.text);
    if (usual->state == TF_RANK_KILLED)
        return tf_phrase("The launcher then killed %s.", who.text);
    if (tf_was_asked_to_end(usual))
        return tf_phrase("The launcher then ended %s with %s.", who.text,
                         tf_signal_phrase(usual->signal.number).text);
    return capitalised(tf_phrase("%s %s.", who.text, tf_death_phrase(usual, true).text));
}

static const char *describe_evidence(const struct tf_profile_ending *ending)
{
    if (ending->state == TF_RANK_MISSING)
        return "Most ranks saved an image, as any rank does that gets a warning.";
    if (ending->state == TF_RANK_KILLED)
        return "The calls that were open in its persistent image; the time is its last sign of "
               "life.";
    if (ending->is_provisional)
        return "An image from before the program's own handler ran, which may have let it go on.";
    return !ending->stack.count         ? "Its image, which has no stack."
           : ending->stack.at->recorded ? "The calls that were open in its image."
                                        : "The stack that was saved in its image as it ended.";
}

static struct tf_phrase title_of_stack(const struct tf_profile *profile, uint32_t index, bool alone)
{
    const struct tf_profile_rank *rank = &profile->ranks.at[index];
    struct tf_phrase own =
        alone ? tf_phrase("Its stack") : tf_phrase("The stack of rank %u", index);
    if (!tf_has_failed(&rank->ending) || rank->ending.thread == 0)
        return tf_phrase("%s:", own.text);
    TF_EACH (thread, rank->threads)
        if (thread->index == rank->ending.thread && thread->kind == TF_THREAD_PROGRAM)
            return tf_phrase("%s, on %s:", own.text, tf_short_name(thread->name, 64).text);
    bool is_known = rank->ending.stack.count && !rank->ending.stack.at->recorded;
    return tf_phrase("%s%s:", own.text, is_known ? ", on another thread than the first" : "");
}

/* When a rank that left no image had gone at the latest. */
static double first_end(const struct tf_profile *profile)
{
    double time = (double)profile->duration;
    TF_EACH (rank, profile->ranks)
        if (rank->ending.state == TF_RANK_DIED)
            time = fmin(time, (double)rank->ending.time);
    return time;
}

static char *describe_crash(const struct tf_profile *profile, const struct tf_fate *group,
                            uint32_t first, double time)
{
    const struct tf_profile_rank *rank = &profile->ranks.at[first];
    size_t count = group->ranks.count;
    struct tf_phrase who = !uses_mpi(profile) ? tf_phrase("the program")
                           : count == 1       ? tf_rank_phrase(profile, first)
                           : count == profile->ranks.count
                               ? tf_phrase("all %s", tf_plural(count, "rank").text)
                               : tf_list_ranks(group->ranks.at, count);
    if (rank->ending.state == TF_RANK_MISSING)
        return tf_format("%s left no image, so %s probably killed (SIGKILL) within the first %s.",
                         capitalised(who).text, count == 1 ? "it was" : "they were",
                         tf_time(time).text);
    const struct tf_profile_frame *own = tf_user_frame(tf_last_stack(rank));
    return tf_format("%s %s%s%s, after %s.", capitalised(who).text,
                     tf_death_phrase(&rank->ending, uses_mpi(profile)).text, own ? " in " : "",
                     own ? tf_frame_phrase(own).text : "", tf_time(time).text);
}

/* The last moments of the first rank. */
static void place_in_timeline(struct tf_finding *finding, const struct tf_profile *profile)
{
    const struct tf_profile_rank *rank = &profile->ranks.at[finding->ranks.at[0]];
    if (rank->missing)
        return;
    finding->thread = tf_has_failed(&rank->ending) ? rank->ending.thread : 0;
    finding->cause =
        (struct tf_spot){finding->ranks.at[0], finding->thread == TF_NONE ? 0 : finding->thread,
                         finding->from * (1 - LAST_SHARE), finding->from};
}

static bool waits_for(const struct tf_waiting_rank *waiting, uint32_t peer)
{
    TF_EACH (call, waiting->calls)
        TF_EACH (operation, call->operations)
            if (operation->kind <= TF_OPERATION_ISEND && operation->peer == peer)
                return true;
    return false;
}

/* Lists the ranks that were left with a message to or from the first, and shows one's wait. */
static void add_partners(struct tf_finding *finding, const struct tf_profile *profile)
{
    uint32_t first = finding->ranks.at[0];
    TF_ARRAY(uint32_t) partners = {0};
    for (uint32_t rank = 0; profile->waiting && rank < profile->ranks.count; rank++) {
        const struct tf_waiting_rank *waiting = tf_waiting_of(profile->waiting, rank);
        if (tf_has_failed(&profile->ranks.at[rank].ending) || !waits_for(waiting, first))
            continue;
        *TF_APPEND(partners) = rank;
        if (finding->wait.to <= 0 && !profile->ranks.at[rank].missing)
            finding->wait =
                (struct tf_spot){rank, 0, fmax(0, waiting->time - waiting->quiet), waiting->time};
    }
    if (partners.count)
        *TF_APPEND(finding->listing) =
            tf_format("Waiting for a message to or from rank %u: %s", first,
                      tf_list_ranks(partners.at, partners.count).text);
    free(partners.at);
}

static void add_crash(struct tf_findings *found, const struct tf_profile *profile, uint32_t first)
{
    const struct tf_profile_rank *rank = &profile->ranks.at[first];
    const struct tf_profile_ending *ending = &rank->ending;
    double time = ending->state == TF_RANK_MISSING ? first_end(profile) : (double)ending->time;
    if (profile->part.cuts_time && (double)profile->part.to < time)
        return;
    struct tf_fate own = {0};
    tf_fate_list groups = tf_group_by_fate(profile, first, &own);
    struct tf_finding *finding = tf_add_finding(found, profile, TF_FINDING_CRASH);
    *TF_APPEND(finding->ranks) = first;
    TF_EACH (member, own.ranks)
        if (*member != first)
            *TF_APPEND(finding->ranks) = *member;
    finding->from = fmin(time, finding->to);
    place_in_timeline(finding, profile);
    tf_blame_stack(finding, tf_last_stack(rank));

    size_t usual_count;
    const struct tf_profile_ending *usual = tf_usual_fate(&groups, &usual_count);
    struct tf_death_reason reason = tf_explain_death(ending, uses_mpi(profile));
    struct tf_phrase others =
        describe_others(usual, usual_count, profile->ranks.count - own.ranks.count);
    struct tf_phrase leader = {""};
    if (own.ranks.count > 1 && ending->state == TF_RANK_DIED)
        leader = tf_phrase("The first was %s.", tf_rank_phrase(profile, first).text);
    finding->headline = describe_crash(profile, &own, first, time);
    finding->detail = join((const char *[]){leader.text, reason.meaning.text, others.text, NULL});
    finding->advice = tf_copy_text(reason.advice);
    finding->evidence = tf_copy_text(describe_evidence(ending));
    if (tf_user_frame(tf_last_stack(rank)) || tf_called_frame(tf_last_stack(rank))) {
        *TF_APPEND(finding->listing) =
            tf_copy_text(title_of_stack(profile, first, own.ranks.count == 1).text);
        tf_list_stack(finding, tf_last_stack(rank), MOST_FRAMES);
    }
    tf_list_fates(finding, &groups, usual, "Where the others were:");
    add_partners(finding, profile);
    free(own.ranks.at);
    tf_fates_free(&groups);
}

static bool is_in_mpi(const tf_frame_list *stack)
{
    const struct tf_profile_frame *called = tf_called_frame(stack);
    return called && called->owner == TF_OWNER_MPI;
}

/* Images do not say which rank was killed first. If a few were at work and all others in MPI, it
 * was likely one of the few. */
static void add_suspects(struct tf_finding *finding, const struct tf_profile *profile)
{
    TF_EACH (rank, profile->ranks)
        if (!is_in_mpi(tf_last_stack(rank)))
            *TF_APPEND(finding->ranks) = (uint32_t)(rank - profile->ranks.at);
    if (finding->ranks.count == 0 || 2 * finding->ranks.count > profile->ranks.count + 1) {
        finding->ranks.count = 0;
        return;
    }
    if (finding->ranks.count == 1) {
        tf_blame_stack(finding, tf_last_stack(&profile->ranks.at[finding->ranks.at[0]]));
        place_in_timeline(finding, profile);
    }
}

static void describe_kill(struct tf_finding *finding, const struct tf_profile *profile,
                          const char *who)
{
    add_suspects(finding, profile);
    bool alone = profile->ranks.count == 1;
    const struct tf_profile_frame *own =
        alone ? tf_user_frame(tf_last_stack(profile->ranks.at)) : NULL;
    finding->headline =
        tf_format("%s got SIGKILL%s%s, after %s.", alone ? "The program" : who, own ? " in " : "",
                  own ? tf_frame_phrase(own).text : "", tf_time(finding->from).text);
    finding->headline[0] = (char)toupper((unsigned char)finding->headline[0]);
    struct tf_phrase suspects = {""};
    if (finding->ranks.count)
        suspects = tf_phrase(" Only %s %s outside MPI.",
                             tf_list_ranks(finding->ranks.at, finding->ranks.count).text,
                             finding->ranks.count == 1 ? "was" : "were");
    finding->detail =
        alone ? tf_copy_text("The usual cause is the out-of-memory killer, or a hard time limit.")
              : tf_format("A hard limit ended all; or the launcher did, after one ran out of "
                          "memory or had an MPI error.%s",
                          suspects.text);
    finding->advice = tf_copy_text(
        "Look for 'Out of memory' or a time limit in the job's log and the hosts' dmesg.");
    finding->evidence = tf_copy_text(
        "The calls that were open in persistent images; the time is the last sign of life.");
}

static void describe_request(struct tf_finding *finding, const struct tf_profile *profile,
                             const char *who, const struct tf_profile_ending *usual)
{
    bool alone = profile->ranks.count == 1;
    finding->headline = tf_format("The %s was ended from outside after %s: %s %s.",
                                  alone ? "program" : "job", tf_time(finding->from).text,
                                  alone ? "it" : who, tf_death_phrase(usual, true).text);
    finding->detail =
        tf_copy_text(usual->signal.number == SIGXCPU
                         ? "It did not crash: it had used up its limit of CPU time."
                         : "It did not crash: a time limit, a cancelled job or Ctrl-C does this.");
    finding->advice =
        tf_copy_text("If it should have finished, raise the limit or make it faster.");
    finding->evidence = tf_copy_text("No image shows a failure before that.");
}

/* A rank that got a warning says more than one that was killed or left nothing. */
static const struct tf_profile_ending *most_telling(const struct tf_profile *profile, size_t *count)
{
    const struct tf_profile_ending *best = NULL;
    TF_EACH (rank, profile->ranks) {
        const struct tf_profile_ending *ending = &rank->ending;
        if (tf_was_asked_to_end(ending)
                ? !best || best->state != TF_RANK_DIED || ending->signal.time < best->signal.time
                : !best && ending->state == TF_RANK_KILLED)
            best = ending;
    }
    *count = 0;
    TF_EACH (rank, profile->ranks)
        *count += best && rank->ending.state == best->state &&
                  rank->ending.signal.number == best->signal.number;
    return best;
}

static void add_stop(struct tf_findings *found, const struct tf_profile *profile)
{
    size_t count, ranks = profile->ranks.count;
    const struct tf_profile_ending *usual = most_telling(profile, &count);
    if (!usual)
        return;
    double time = usual->state == TF_RANK_DIED ? (double)usual->signal.time : first_end(profile);
    if (profile->part.cuts_time && (double)profile->part.to < time)
        return;
    struct tf_finding *finding = tf_add_finding(found, profile, TF_FINDING_CRASH);
    struct tf_phrase who =
        count == ranks ? tf_phrase("all %s", tf_plural(count, "rank").text)
                       : tf_phrase("%s of %s", tf_count(count).text, tf_plural(ranks, "rank").text);
    finding->from = fmin(time, finding->to);
    if (usual->state == TF_RANK_DIED)
        describe_request(finding, profile, who.text, usual);
    else
        describe_kill(finding, profile, who.text);
    if (ranks > 1) {
        tf_fate_list groups = tf_group_by_fate(profile, TF_NONE, NULL);
        tf_list_fates(finding, &groups, usual, "Where the ranks were:");
        tf_fates_free(&groups);
    } else if (tf_user_frame(tf_last_stack(profile->ranks.at))) {
        *TF_APPEND(finding->listing) = tf_copy_text("Where it was:");
        tf_list_stack(finding, tf_last_stack(profile->ranks.at), MOST_FRAMES);
    }
}

void tf_find_crash(struct tf_findings *found, const struct tf_profile *profile)
{
    struct tf_job_end end = tf_job_end(profile);
    if (end.kind == TF_JOB_STOPPED) {
        TF_EACH (finding, found->findings)
            if (tf_is_ending(finding))
                return;
        add_stop(found, profile);
    } else if (end.kind == TF_JOB_CRASHED) {
        /* Without MPI, _exit(0) is as good an end as any. */
        const struct tf_profile_ending *ending = &profile->ranks.at[end.first].ending;
        if (uses_mpi(profile) || ending->cause == TF_CAUSE_SIGNAL ||
            (ending->status != 0 && ending->status != TF_NO_STATUS))
            add_crash(found, profile, end.first);
    }
}

void tf_drop_aftermath(struct tf_findings *found, const struct tf_profile *profile)
{
    struct tf_job_end end = tf_job_end(profile);
    if (end.kind != TF_JOB_CRASHED)
        return;
    const struct tf_profile_ending *first = &profile->ranks.at[end.first].ending;
    double time =
        first->state == TF_RANK_MISSING ? first_end(profile) - LAUNCHER_NS : (double)first->time;
    double aftermath = (double)profile->part.to - time;
    size_t kept = 0;
    TF_EACH (finding, found->findings) {
        if (tf_is_ending(finding) || finding->kind == TF_FINDING_MEMORY ||
            finding->cost >= 2 * aftermath)
            found->findings.at[kept++] = *finding;
        else
            tf_finding_free(finding);
    }
    found->findings.count = kept;
}

static void finish(void *state, const struct tf_profile *profile, struct tf_findings *found)
{
    (void)state;
    tf_find_crash(found, profile);
}

const struct tf_detector tf_crash_detector = {.finish = finish};
