#include "analysis/findings/hang.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/findings/detector.h"
#include "analysis/findings/hang_listing.h"
#include "analysis/findings/job_end.h"
#include "analysis/findings/stack.h"
#include "analysis/hangs/near_miss.h"
#include "analysis/hangs/standing.h"
#include "analysis/hangs/wait_graph.h"

#define MOST_STEPS_SHOWN 6U

static const char *verb(size_t count, const char *one, const char *several)
{
    return count == 1 ? one : several;
}

static char *sentence(char *text)
{
    text[0] = (char)toupper((unsigned char)text[0]);
    return text;
}

static void add_ranks(struct tf_finding *finding, const tf_rank_set *ranks)
{
    TF_EACH (rank, *ranks)
        *TF_APPEND(finding->ranks) = *rank;
}

static struct tf_spot spot_of(const struct tf_standstill *job, uint32_t rank)
{
    const struct tf_still_rank *own = &job->ranks[rank];
    double to = fmin(job->time, (double)job->profile->duration), from = job->time - own->still;
    return own->thread && from < to ? (struct tf_spot){rank, own->thread->index, from, to}
                                    : (struct tf_spot){0};
}

static void blame(struct tf_finding *finding, const struct tf_standstill *job, uint32_t rank)
{
    if (job->ranks[rank].thread)
        tf_blame_stack(finding, &job->ranks[rank].thread->stack);
    finding->cause = spot_of(job, rank);
}

static void tell_near_miss(struct tf_finding *finding, const struct tf_standstill *job,
                           const struct tf_near_miss *miss)
{
    static const char *const wrong[] = {"", "source", "destination", "communicator", "tag"};
    const struct tf_sent *sent = &miss->message->sent;
    const struct tf_operation *receive = miss->receive->operation;
    char *how = tf_describe_need(job, miss->receive);
    finding->kind = TF_FINDING_HANG;
    finding->headline = tf_format("The job hangs: rank %u waits %s.", miss->rank, how);
    free(how);
    struct tf_phrase message = tf_envelope_phrase(job, sent->comm, sent->tag);
    if (sent->comm != receive->comm &&
        strcmp(tf_comm_phrase(job, sent->comm).text, tf_comm_phrase(job, receive->comm).text) == 0)
        message = tf_phrase("tag %u on another communicator", sent->tag);
    finding->detail = tf_format(
        "Rank %u %s rank %u a message with %s, which matches no receive.%s", sent->sender,
        miss->message->call ? "is sending" : "has sent", miss->message->receiver, message.text,
        miss->ranks > 1 ? tf_phrase(" The same on %s.", tf_plural(miss->ranks, "rank").text).text
                        : "");
    finding->advice = tf_format("Check the %s of that %s%s.", wrong[miss->kind],
                                miss->kind == TF_MISS_SOURCE        ? "receive"
                                : miss->kind == TF_MISS_DESTINATION ? "send"
                                                                    : "send and of that receive",
                                miss->message->call && miss->kind > TF_MISS_DESTINATION
                                    ? ", and the order of the messages"
                                    : "");
    /* Where a send was made is known only while it is open. */
    bool blames_sender = miss->kind != TF_MISS_SOURCE && miss->message->call;
    *TF_APPEND(finding->ranks) = blames_sender ? sent->sender : miss->rank;
    if (sent->sender != miss->rank)
        *TF_APPEND(finding->ranks) = blames_sender ? miss->rank : sent->sender;
    blame(finding, job, finding->ranks.at[0]);
    finding->wait = spot_of(job, miss->rank);
}

static void tell_mismatch(struct tf_finding *finding, const struct tf_standstill *job,
                          struct tf_meeting *meeting)
{
    const struct tf_need_of_call *odd = meeting->first_odd;
    struct tf_phrase waiting = tf_rank_set_phrase(&meeting->waiting);
    bool roots = odd && odd->operation->kind == TF_OPERATION_COLLECTIVE &&
                 odd->operation->which == meeting->first->operation->which;
    struct tf_phrase other =
        roots ? tf_phrase("it with root %u", odd->operation->peer)
        : odd && odd->operation->kind == TF_OPERATION_CONSTRUCTOR
            ? tf_short_name(odd->call->name, 40)
            : tf_operation_name(odd ? odd->operation->which : meeting->odd_operation);
    finding->headline =
        tf_format("Deadlock: the ranks disagree on %s.",
                  roots ? "the root of a collective" : "which collective comes next");
    finding->detail = sentence(tf_format("%s called %s, but %s called %s.", waiting.text,
                                         tf_meeting_phrase(job, meeting->first).text,
                                         tf_rank_set_phrase(&meeting->odd).text, other.text));
    finding->advice = tf_copy_text("All ranks of a communicator must call the same collectives, in "
                                   "one order and with one root.");
    bool odd_are_few = meeting->odd.count <= meeting->waiting.count;
    add_ranks(finding, odd_are_few ? &meeting->odd : &meeting->waiting);
    blame(finding, job, odd_are_few && odd ? meeting->odd.at[0] : meeting->waiting.at[0]);
    finding->wait = spot_of(job, meeting->waiting.at[0]);
}

static void tell_absence(struct tf_finding *finding, const struct tf_standstill *job,
                         const struct tf_cycle_step *in_it, const struct tf_cycle_step *next)
{
    struct tf_meeting *meeting = &job->meetings.at[in_it->need->meeting];
    size_t waiting = meeting->waiting.count, absent = meeting->absent.count;
    char *how = tf_describe_need(job, next->need);
    finding->headline =
        tf_format("Deadlock: %s %s in %s, which %s %s not called.",
                  tf_rank_set_phrase(&meeting->waiting).text, verb(waiting, "waits", "wait"),
                  tf_meeting_phrase(job, in_it->need).text,
                  tf_rank_set_phrase(&meeting->absent).text, verb(absent, "has", "have"));
    finding->detail = tf_format("Rank %u waits %s.", next->rank, how);
    free(how);
    finding->advice = tf_copy_text(
        "Look for a branch or a loop count that lets only some ranks reach this collective.");
    add_ranks(finding, absent <= waiting ? &meeting->absent : &meeting->waiting);
    blame(finding, job, in_it->rank);
    finding->wait = spot_of(job, next->rank);
}

/* The others have nothing more to say. */
static void tell_leftover(struct tf_finding *finding, const struct tf_standstill *job,
                          const struct tf_cycle_step *step, uint32_t finalized)
{
    char *how = tf_describe_need(job, step->need);
    const struct tf_operation *what = step->need->operation;
    finding->headline = tf_format("Deadlock: rank %u waits %s.", step->rank, how);
    free(how);
    finding->detail = tf_format("Rank %u has reached MPI_Finalize without %s it%s.", finalized,
                                tf_is_send(what) ? "receiving" : "sending",
                                what->peer == TF_NONE ? ", and no other can send it" : "");
    finding->advice = tf_copy_text("Check that there are as many sends as receives between them.");
    *TF_APPEND(finding->ranks) = step->rank;
    if (what->peer != TF_NONE)
        *TF_APPEND(finding->ranks) = what->peer;
    blame(finding, job, step->rank);
}

static void tell_cycle(struct tf_finding *finding, const struct tf_standstill *job,
                       const struct tf_deadlock *deadlock)
{
    const struct tf_cycle_step *steps = deadlock->cycle.at;
    size_t count = deadlock->cycle.count, sends = 0;
    struct tf_phrase chain = {""};
    for (size_t i = 0; i < count; i++) {
        *TF_APPEND(finding->ranks) = steps[i].rank;
        sends += tf_is_send(steps[i].need->operation);
        bool is_shown = count <= MOST_STEPS_SHOWN || i < MOST_STEPS_SHOWN / 2 || i + 1 == count;
        if (is_shown || i + 2 == count)
            chain = tf_phrase("%s%s -> ", chain.text,
                              is_shown ? tf_phrase("%u", steps[i].rank).text : "...");
    }
    finding->headline = count == 1
                            ? tf_format("Deadlock: rank %u waits for itself.", steps->rank)
                            : tf_format("Deadlock: %s wait for each other in a cycle, %s%u.",
                                        tf_plural(count, "rank").text, chain.text, steps->rank);
    char *how = tf_describe_need(job, steps->need);
    finding->detail = tf_format("Rank %u waits %s%s.", steps->rank, how,
                                count == 1       ? ""
                                : sends == count ? ", and each of the others sends too"
                                : sends          ? ""
                                                 : ", and each of the others receives too");
    free(how);
    finding->advice = tf_copy_text(
        sends == count ? "A send may wait until it is received. Use MPI_Sendrecv, or post "
                         "MPI_Irecv before sending."
        : sends        ? "Post the receives with MPI_Irecv before any call that blocks."
                : "One of them has to send first. Use MPI_Sendrecv, or wait only after MPI_Isend.");
    blame(finding, job, steps->rank);
    finding->wait = spot_of(job, steps[count - 1].rank);
}

static bool tell_deadlock(struct tf_finding *finding, const struct tf_standstill *job,
                          const struct tf_deadlock *deadlock)
{
    finding->kind = TF_FINDING_DEADLOCK;
    TF_EACH (meeting, job->meetings)
        if (meeting->odd.count && deadlock->holds[meeting->waiting.at[0]]) {
            tell_mismatch(finding, job, meeting);
            return true;
        }
    struct tf_near_miss miss = tf_find_near_miss(job, deadlock->holds);
    if (miss.kind) {
        tell_near_miss(finding, job, &miss);
        return true;
    }
    const struct tf_cycle_step *steps = deadlock->cycle.at;
    size_t count = deadlock->cycle.count, best = count, most = 0, last = count;
    for (size_t i = 0; i < count; i++) {
        const struct tf_need_of_call *need = steps[i].need;
        if (!steps[(i + 1) % count].need->operation)
            last = i;
        if (need->meeting != TF_NONE && need->operation &&
            job->meetings.at[need->meeting].waiting.count > most)
            most = job->meetings.at[steps[best = i].need->meeting].waiting.count;
    }
    if (best < count)
        tell_absence(finding, job, &steps[best], &steps[(best + 1) % count]);
    else if (last < count && steps[last].need->operation)
        tell_leftover(finding, job, &steps[last], steps[(last + 1) % count].rank);
    else if (count)
        tell_cycle(finding, job, deadlock);
    return count;
}

static const char *advice_for(enum tf_blocker blocker, bool is_blocked)
{
    switch (blocker) {
    case TF_BY_LOCK:
        return "Find who holds that lock: a path that does not release it, or locks taken in two "
               "orders.";
    case TF_BY_THREADS:
        return "Find the thread that should wake it, and why that has not.";
    case TF_BY_FILE:
        return "Check the file, pipe or socket that it waits for, and the file system.";
    case TF_BY_CHILD:
        return "Check the process that it has started.";
    case TF_BY_SLEEP:
        return "Check what is to end its sleep, or the loop around that.";
    default:
        return is_blocked ? "Check what that call waits for."
                          : "Check the loop's end condition. If this just takes so long, share the "
                            "work or allow more time.";
    }
}

/* "blocked in read, called by load at io.c:12" */
static char *describe_place(const struct tf_still_rank *rank)
{
    const tf_frame_list *stack = rank->thread ? &rank->thread->stack : &(tf_frame_list){0};
    const struct tf_profile_frame *own = tf_user_frame(stack), *called = tf_called_frame(stack);
    bool shows_call = called && (rank->is_blocked || tf_blocker_of(rank->thread));
    return tf_format("%s%s%s%s%s",
                     rank->is_blocked ? "blocked"
                     : shows_call     ? "waiting"
                                      : "running",
                     shows_call ? " in " : "",
                     shows_call ? tf_short_name(called->name, 40).text : "",
                     !own         ? ""
                     : shows_call ? ", called by "
                                  : " in ",
                     own ? tf_frame_phrase(own).text : "");
}

static void mark_awaited(const struct tf_standstill *job, bool *awaited)
{
    TF_EACH (meeting, job->meetings)
        TF_EACH (rank, meeting->absent)
            awaited[*rank] = true;
    for (uint32_t rank = 0; rank < job->count; rank++)
        TF_EACH (need, job->ranks[rank].needs)
            if (need->meeting == TF_NONE && !need->is_met && need->operation->peer != TF_NONE)
                awaited[need->operation->peer] = true;
}

/* Those of one standing that some call names, or else all of them. */
static tf_rank_set find_culprits(const struct tf_standstill *job, enum tf_standing standing)
{
    bool *awaited = tf_allocate(job->count, sizeof *awaited);
    mark_awaited(job, awaited);
    tf_rank_set culprits = {0};
    for (int any = 0; any < 2 && !culprits.count; any++)
        for (uint32_t rank = 0; rank < job->count; rank++)
            if (job->ranks[rank].standing == standing && (any || awaited[rank]))
                *TF_APPEND(culprits) = rank;
    free(awaited);
    return culprits;
}

static void tell_culprits(struct tf_finding *finding, const struct tf_standstill *job,
                          enum tf_standing standing, size_t waiting)
{
    tf_rank_set culprits = find_culprits(job, standing);
    add_ranks(finding, &culprits);
    uint32_t first = finding->ranks.at[0];
    const struct tf_still_rank *rank = &job->ranks[first];
    size_t count = culprits.count;
    struct tf_phrase who =
        count == 1 ? tf_rank_phrase(job->profile, first) : tf_rank_set_phrase(&culprits);
    free(culprits.at);
    finding->headline =
        tf_format("The job %s: %s %s for %s, which %s %s.",
                  standing == TF_OUTSIDE && !rank->is_blocked ? "seems to hang" : "hangs",
                  tf_plural(waiting, "rank").text, verb(waiting, "waits", "wait"), who.text,
                  standing == TF_SILENT ? verb(count, "has", "have") : verb(count, "is", "are"),
                  standing == TF_SILENT ? "left no image" : "not in MPI");
    for (uint32_t other = 0; other < job->count && finding->wait.to <= 0; other++)
        if (job->ranks[other].standing == TF_WAITING)
            finding->wait = spot_of(job, other);
    if (standing == TF_SILENT) {
        finding->detail =
            tf_copy_text("A rank leaves none if it is stopped or dead, or if its host "
                         "or its file system hangs.");
        finding->advice = tf_format("Look at the process of rank %u, and at its host.", first);
        return;
    }
    char *place = describe_place(rank);
    finding->detail = tf_format("Rank %u has not communicated for %s. It is %s.", first,
                                tf_time(rank->still).text, place);
    free(place);
    finding->advice = tf_copy_text(
        advice_for(rank->thread ? tf_blocker_of(rank->thread) : TF_BY_NOTHING, rank->is_blocked));
    blame(finding, job, first);
}

static void tell_inside_mpi(struct tf_finding *finding, const struct tf_standstill *job)
{
    const char *name = tf_waiting_of(job->waiting, 0)->calls.at->name;
    tf_rank_set same = {0}, others = {0};
    for (uint32_t rank = 0; rank < job->count; rank++) {
        bool is_same = strcmp(tf_waiting_of(job->waiting, rank)->calls.at->name, name) == 0;
        tf_rank_set *set = is_same ? &same : &others;
        *TF_APPEND(*set) = rank;
    }
    tf_rank_set *few = others.count && others.count <= same.count ? &others : &same;
    if (others.count)
        add_ranks(finding, few);
    uint32_t first = others.count ? finding->ranks.at[0] : 0;
    name = tf_waiting_of(job->waiting, first)->calls.at->name;
    finding->headline = tf_format("The job hangs inside MPI: %s does not return on %s.",
                                  tf_short_name(name, 40).text,
                                  others.count ? tf_phrase("rank %u", first).text : "any rank");
    finding->detail = tf_copy_text("Every rank is in MPI, and no message or collective lacks a "
                                   "partner. Windows and files are not followed.");
    finding->advice = tf_copy_text("Check that the ranks make the same calls with counts and types "
                                   "that agree, and then the network.");
    blame(finding, job, first);
    free(same.at);
    free(others.at);
}

static void tell_blocked(struct tf_finding *finding, const struct tf_standstill *job)
{
    const struct tf_still_rank *rank = job->ranks;
    size_t threads = 0, locked = 0, passive = 0;
    TF_EACH (thread, job->profile->ranks.at->threads) {
        threads += thread->stack.count > 0;
        locked += tf_blocker_of(thread) == TF_BY_LOCK;
        passive += thread->stack.count &&
                   (tf_blocker_of(thread) == TF_BY_THREADS || !tf_user_frame(&thread->stack));
    }
    bool is_deadlock = job->count == 1 && locked > 1 && locked + passive >= threads;
    finding->kind = is_deadlock ? TF_FINDING_DEADLOCK : TF_FINDING_HANG;
    struct tf_phrase time = tf_time(tf_waiting_of(job->waiting, 0)->blocked);
    finding->headline =
        is_deadlock ? tf_format("Deadlock: %s wait for locks, and no thread has run for %s.",
                                tf_plural(locked, "thread").text, time.text)
                    : tf_format("The %s hangs: no thread has run for %s.",
                                job->count > 1 ? "job" : "program", time.text);
    char *place = describe_place(rank);
    uint32_t thread = rank->thread ? tf_shown_thread(job->profile->ranks.at, rank->thread) : 0;
    finding->detail = job->count > 1 ? tf_format("Rank 0 is %s.", place)
                                     : tf_format("Thread %u is %s.", thread, place);
    free(place);
    finding->advice =
        tf_copy_text(advice_for(rank->thread ? tf_blocker_of(rank->thread) : TF_BY_NOTHING, true));
    *TF_APPEND(finding->ranks) = 0;
    blame(finding, job, 0);
}

struct headcount {
    size_t standing[TF_SILENT + 1];
    size_t blocked, at_work;
    double least_still; /* of those that told */
};

static struct headcount take_census(const struct tf_standstill *job)
{
    struct headcount census = {.least_still = INFINITY};
    for (uint32_t i = 0; i < job->count; i++) {
        const struct tf_still_rank *rank = &job->ranks[i];
        census.standing[rank->standing]++;
        census.blocked += rank->standing == TF_OUTSIDE && rank->is_blocked;
        census.at_work += rank->is_at_work;
        if (rank->standing != TF_SILENT)
            census.least_still = fmin(census.least_still, rank->still);
    }
    return census;
}

/* Where most ranks compute, those that wait for them are early and not stuck. */
static bool tell_hang(struct tf_finding *finding, const struct tf_standstill *job,
                      const struct headcount *census)
{
    size_t waiting = census->standing[TF_WAITING], outside = census->standing[TF_OUTSIDE];
    finding->kind = TF_FINDING_HANG;
    if (census->least_still < job->patience || census->at_work ||
        2 * (outside - census->blocked) > job->count)
        return false;
    if (census->blocked == job->count)
        tell_blocked(finding, job);
    else if (!waiting)
        return false;
    else if (census->standing[TF_SILENT] || outside)
        tell_culprits(finding, job, outside ? TF_OUTSIDE : TF_SILENT, waiting);
    else
        tell_inside_mpi(finding, job);
    return true;
}

static void tell_progress(struct tf_finding *finding, const struct tf_standstill *job,
                          const struct headcount *census)
{
    bool is_lately = census->least_still < 1e9;
    bool uses_mpi = job->waiting->comms.count;
    double blocked = tf_waiting_of(job->waiting, 0)->blocked;
    if (!uses_mpi && blocked >= 1e9)
        finding->headline = tf_format("No thread has run for %s, but it has got over such a pause "
                                      "before.",
                                      tf_time(blocked).text);
    else if (!uses_mpi)
        finding->headline = tf_copy_text("The program is running. Only its stacks can tell whether "
                                         "it gets anywhere.");
    else if (is_lately)
        finding->headline = tf_copy_text("The job is making progress: ranks have communicated in "
                                         "the last second.");
    else if (census->least_still < job->patience)
        finding->headline =
            tf_format("No rank has communicated for %s, but the job has got over %s before.",
                      tf_time(census->least_still).text, tf_time(job->longest_before).text);
    else
        finding->headline =
            tf_format("The job is computing: no rank has communicated for %s, but %s at work.",
                      tf_time(census->least_still).text, census->at_work ? "some are" : "most are");
    finding->detail = tf_copy_text("");
}

/* From when the last of the stuck ranks came to a halt. */
static void tell_time(struct tf_finding *finding, const struct tf_standstill *job,
                      const struct tf_deadlock *deadlock, const struct headcount *census)
{
    double still = deadlock->count ? INFINITY : census->least_still;
    for (uint32_t rank = 0; rank < job->count; rank++)
        if (deadlock->holds[rank])
            still = fmin(still, job->ranks[rank].still);
    if (census->blocked == job->count)
        still = fmin(still, tf_waiting_of(job->waiting, 0)->blocked);
    finding->to = fmin(job->time, (double)job->profile->duration);
    finding->from = fmin(fmax(0, job->time - still), finding->to);
    finding->cost = finding->to - finding->from;
    if (deadlock->count)
        finding->evidence = tf_format(
            "%s of %s cannot go on, and %s stood still for %s; by their open calls and counts.",
            tf_count(deadlock->count).text, tf_plural(job->count, "rank").text,
            verb(deadlock->count, "has", "have"), tf_time(still).text);
    else if (census->blocked == job->count)
        finding->evidence =
            tf_format("the threads' CPU time. The longest such pause before took %s.",
                      tf_time(tf_waiting_of(job->waiting, 0)->longest_blocked).text);
    else
        finding->evidence =
            tf_format("no rank has communicated for %s. The longest such pause before took %s.",
                      tf_time(still).text, tf_time(job->longest_before).text);
}

bool tf_diagnose(const struct tf_profile *profile, bool asked, struct tf_findings *found)
{
    enum tf_job_end_kind end = tf_job_end(profile).kind;
    if (!profile->waiting || (end != TF_JOB_SNAPSHOT && end != TF_JOB_STOPPED))
        return false;
    struct tf_standstill job = tf_find_standstill(profile, asked);
    struct tf_deadlock deadlock = tf_find_deadlock(&job);
    struct headcount census = take_census(&job);
    struct tf_finding *finding = tf_add_finding(found, profile, TF_FINDING_HANG);
    bool is_stuck = deadlock.count ? tell_deadlock(finding, &job, &deadlock)
                                   : tell_hang(finding, &job, &census);
    if (is_stuck)
        tell_time(finding, &job, &deadlock, &census);
    else
        tell_progress(finding, &job, &census);
    if (job.count == 1 && job.ranks->standing != TF_WAITING)
        tf_list_thread_groups(finding, profile->ranks.at, job.ranks->thread);
    else
        tf_list_rank_groups(finding, &job);
    if (is_stuck ? finding->from > (double)profile->part.to : !asked)
        tf_finding_free(&found->findings.at[--found->findings.count]);
    tf_deadlock_free(&deadlock);
    tf_standstill_free(&job);
    return is_stuck;
}

static void finish(void *state, const struct tf_profile *profile, struct tf_findings *found)
{
    (void)state;
    tf_diagnose(profile, false, found);
}

const struct tf_detector tf_hang_detector = {.finish = finish};
