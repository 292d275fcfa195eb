#include "analysis/findings/hang_listing.h"

#include <ctype.h>
#include <stdlib.h>

#include "analysis/findings/stack.h"
#include "image/mpi.h"
#include "settings/text.h"

#define MOST_RANGES 4U
#define MOST_GROUPS 5U
#define MOST_FRAMES 6U
#define MOST_STRAYS 2U
#define LEAST_STILL_NS 0.3e9

static int by_number(const void *left, const void *right)
{
    TF_ORDER_BY(*(const uint32_t *)left, *(const uint32_t *)right);
    return 0;
}

static struct tf_phrase set_phrase(tf_rank_set *set, const char *noun)
{
    tf_sort(set->at, set->count, sizeof *set->at, by_number);
    struct tf_phrase list = {""};
    size_t next = 0;
    for (unsigned ranges = 0; next < set->count && ranges < MOST_RANGES; ranges++, next++) {
        uint32_t first = set->at[next];
        while (next + 1 < set->count && set->at[next + 1] <= set->at[next] + 1)
            next++;
        list = tf_phrase("%s%s%u%s", list.text, ranges ? ", " : "", first,
                         set->at[next] > first ? tf_phrase("-%u", set->at[next]).text : "");
    }
    return next < set->count
               ? tf_phrase("%s (%s, ...)", tf_plural(set->count, noun).text, list.text)
               : tf_phrase("%s%s %s", noun, set->count > 1 ? "s" : "", list.text);
}

struct tf_phrase tf_rank_set_phrase(tf_rank_set *ranks)
{
    return set_phrase(ranks, "rank");
}

/* Until the program names it, it has the name of the call that made it. */
struct tf_phrase tf_comm_phrase(const struct tf_standstill *job, uint32_t comm)
{
    const char *name = job->waiting->comms.at[comm].name;
    if (!name[0])
        return tf_phrase("a communicator without a name");
    if (tf_starts_with(name, "MPI_COMM_"))
        return tf_short_name(name, 40);
    return tf_phrase(tf_starts_with(name, "MPI_") ? "a communicator from %s" : "communicator '%s'",
                     tf_short_name(name, 40).text);
}

struct tf_phrase tf_envelope_phrase(const struct tf_standstill *job, uint32_t comm, uint32_t tag)
{
    if (comm == TF_NONE)
        return tf_phrase("tag and communicator unknown");
    return tf_phrase("%s on %s", tag == TF_NONE ? "any tag" : tf_phrase("tag %u", tag).text,
                     tf_comm_phrase(job, comm).text);
}

struct tf_phrase tf_operation_name(uint32_t operation)
{
#define NAME(id) "MPI_" #id,
    static const char *const names[] = {TF_MPI_OPERATIONS(NAME)};
    if (operation >= TF_MPI_OP_N)
        return tf_phrase("another collective");
    struct tf_phrase name = tf_phrase("%s", names[operation]);
    for (char *letter = name.text + sizeof "MPI_"; *letter; letter++)
        *letter = (char)tolower(*letter);
    return name;
}

struct tf_phrase tf_meeting_phrase(const struct tf_standstill *job,
                                   const struct tf_need_of_call *need)
{
    const struct tf_operation *what = need->operation;
    struct tf_phrase name = tf_short_name(need->call->name, 40);
    if (!what)
        return name;
    if (what->kind == TF_OPERATION_CONSTRUCTOR)
        return tf_phrase("%s on %s", name.text, tf_comm_phrase(job, what->comm).text);
    struct tf_phrase operation = tf_operation_name(what->which);
    return tf_phrase("%s (%s%scollective %s on %s%s)", name.text,
                     tf_starts_with(name.text, operation.text) ? "" : operation.text,
                     tf_starts_with(name.text, operation.text) ? "" : ", ",
                     tf_count(what->number).text, tf_comm_phrase(job, what->comm).text,
                     what->peer == TF_NONE ? "" : tf_phrase(", root %u", what->peer).text);
}

char *tf_describe_need(const struct tf_standstill *job, const struct tf_need_of_call *need)
{
    const struct tf_operation *what = need->operation;
    const char *loop = need->call->until == TF_UNTIL_POLLED ? "a loop of " : "";
    if (need->meeting != TF_NONE) {
        struct tf_meeting *meeting = &job->meetings.at[need->meeting];
        return tf_format("in %s%s%s%s", loop, tf_meeting_phrase(job, need).text,
                         meeting->absent.count ? " for " : "",
                         meeting->absent.count ? tf_rank_set_phrase(&meeting->absent).text : "");
    }
    struct tf_phrase peer =
        what->peer == TF_NONE ? tf_phrase("any rank") : tf_phrase("rank %u", what->peer);
    return tf_format("in %s%s for %s%s%s (%s)%s", loop, tf_short_name(need->call->name, 40).text,
                     tf_is_send(what) ? "" : "a message from ", peer.text,
                     tf_is_send(what) ? " to receive" : "",
                     tf_envelope_phrase(job, what->comm, what->tag).text,
                     need->is_met ? ", which is under way" : "");
}

/* A rank or a thread, and later the first of a group. */
struct member {
    uint32_t number;
    const tf_frame_list *stack;
    unsigned state;
    const char *call;
    uint32_t place; /* among the finding's ranks, or TF_NONE */
    tf_rank_set group;
};

typedef TF_ARRAY(struct member) member_list;

static int by_stack(const struct member *a, const struct member *b)
{
    TF_ORDER_BY(a->state, b->state);
    return strcmp(a->call, b->call) ?: tf_compare_stacks(a->stack, b->stack);
}

static int by_stack_and_place(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    TF_ORDER_BY(by_stack(a, b), 0);
    TF_ORDER_BY(a->place, b->place);
    TF_ORDER_BY(a->number, b->number);
    return 0;
}

/* The odd ones out are the likelier cause. */
static int by_interest(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    TF_ORDER_BY(a->place, b->place);
    TF_ORDER_BY(a->group.count, b->group.count);
    TF_ORDER_BY(a->number, b->number);
    return 0;
}

/* Leaves the first of each group. Of too many, the largest takes the last place that is shown. */
static void form_groups(member_list *members)
{
    tf_sort(members->at, members->count, sizeof *members->at, by_stack_and_place);
    size_t count = 0;
    TF_EACH (member, *members) {
        if (!count || by_stack(&members->at[count - 1], member) != 0)
            members->at[count++] = *member;
        *TF_APPEND(members->at[count - 1].group) = member->number;
    }
    members->count = count;
    tf_sort(members->at, count, sizeof *members->at, by_interest);
    for (size_t i = MOST_GROUPS; i < count; i++) {
        struct member last = members->at[MOST_GROUPS - 1];
        if (members->at[i].group.count > last.group.count) {
            members->at[MOST_GROUPS - 1] = members->at[i];
            members->at[i] = last;
        }
    }
}

static void list_rest(struct tf_finding *finding, member_list *groups, const char *noun)
{
    size_t rest = 0;
    TF_EACH (member, *groups) {
        rest += member >= groups->at + MOST_GROUPS ? member->group.count : 0;
        free(member->group.at);
    }
    if (rest)
        *TF_APPEND(finding->listing) =
            tf_format("and %s in %s", tf_plural(rest, noun).text,
                      tf_plural(groups->count - MOST_GROUPS, "other place").text);
    free(groups->at);
}

static bool wait_alike(const struct tf_standstill *job, const struct member *first)
{
    const struct tf_need_of_call *a = tf_main_need(&job->ranks[first->number]);
    TF_EACH (rank, first->group) {
        const struct tf_need_of_call *b = tf_main_need(&job->ranks[*rank]);
        if (!b || a->meeting != b->meeting || a->is_met != b->is_met)
            return false;
        const struct tf_operation *x = a->operation, *y = b->operation;
        if (x &&
            (x->kind != y->kind || x->peer != y->peer || x->tag != y->tag || x->comm != y->comm))
            return false;
    }
    return true;
}

/* Its stack and its open calls may be of different moments then. */
static bool is_going_on(const struct tf_still_rank *rank)
{
    return rank->standing == TF_MOVING && rank->still < LEAST_STILL_NS;
}

static char *describe_group(const struct tf_standstill *job, struct member *first)
{
    const struct tf_still_rank *rank = &job->ranks[first->number];
    const struct tf_need_of_call *need = tf_main_need(rank);
    struct tf_phrase who = tf_rank_set_phrase(&first->group);
    bool one = first->group.count == 1;
    if (rank->standing == TF_SILENT)
        return tf_format("%s left no image", who.text);
    if (is_going_on(rank))
        return tf_format("%s %s making progress", who.text, one ? "is" : "are");
    if (!first->call[0])
        return tf_format("%s %s %s outside MPI", who.text, one ? "is" : "are",
                         rank->is_blocked ? "blocked" : "running");
    if (!need)
        return tf_format("%s %s in %s", who.text, one ? "is" : "are",
                         tf_short_name(first->call, 40).text);
    char *how = tf_describe_need(job, need);
    char *line = wait_alike(job, first)
                     ? tf_format("%s %s %s", who.text, one ? "waits" : "wait", how)
                     : tf_format("%s wait; for one, rank %u %s", who.text, first->number, how);
    free(how);
    return line;
}

static void list_strays(struct tf_finding *finding, const struct tf_standstill *job)
{
    uint64_t shown = 0, rest = 0;
    for (uint32_t rank = 0; rank < job->count; rank++) {
        if (job->ranks[rank].standing != TF_WAITING)
            continue;
        TF_EACH (stray, job->ranks[rank].strays) {
            const struct tf_sent *sent = &stray->sent;
            if (stray->call)
                continue;
            if (shown++ >= MOST_STRAYS)
                rest += (uint64_t)sent->count;
            else
                *TF_APPEND(finding->listing) =
                    tf_format("not received: %s from rank %u to rank %u (%s)",
                              tf_plural((uint64_t)sent->count, "message").text, sent->sender, rank,
                              tf_envelope_phrase(job, sent->comm, sent->tag).text);
        }
    }
    if (rest)
        *TF_APPEND(finding->listing) =
            tf_format("not received: %s", tf_plural(rest, "more message").text);
}

void tf_list_rank_groups(struct tf_finding *finding, const struct tf_standstill *job)
{
    static const tf_frame_list no_stack;
    member_list members = {0};
    for (uint32_t number = 0; number < job->count; number++) {
        const struct tf_still_rank *rank = &job->ranks[number];
        const struct tf_waiting_rank *waiting = tf_waiting_of(job->waiting, number);
        const struct tf_need_of_call *need = tf_main_need(rank);
        bool in_mpi = waiting->calls.count && rank->standing != TF_OUTSIDE && !is_going_on(rank);
        *TF_APPEND(members) =
            (struct member){.number = number,
                            .stack = rank->thread ? &rank->thread->stack : &no_stack,
                            .state = rank->standing == TF_SILENT ? 3U
                                     : is_going_on(rank)         ? 2U
                                                                 : !in_mpi && rank->is_blocked,
                            .call = in_mpi ? (need ? need->call : waiting->calls.at)->name : "",
                            .place = TF_NONE};
    }
    for (uint32_t i = 0; members.at && i < finding->ranks.count; i++)
        members.at[finding->ranks.at[i]].place = i;
    form_groups(&members);
    for (size_t i = 0; i < members.count && i < MOST_GROUPS; i++) {
        *TF_APPEND(finding->listing) = describe_group(job, &members.at[i]);
        tf_list_stack(finding, members.at[i].stack, MOST_FRAMES);
    }
    list_rest(finding, &members, "rank");
    list_strays(finding, job);
}

uint32_t tf_shown_thread(const struct tf_profile_rank *rank, const struct tf_profile_thread *thread)
{
    if (thread->index < TF_FIRST_OTHER_THREAD)
        return thread->index;
    uint32_t number = 0;
    for (const struct tf_profile_thread *other = rank->threads.at; other < thread; other++)
        number = other->index < TF_FIRST_OTHER_THREAD ? other->index + 1
                                                      : number + (other->stack.count > 0);
    return number;
}

void tf_list_thread_groups(struct tf_finding *finding, const struct tf_profile_rank *rank,
                           const struct tf_profile_thread *first)
{
    member_list members = {0};
    TF_EACH (thread, rank->threads)
        if (thread->stack.count)
            *TF_APPEND(members) = (struct member){.number = tf_shown_thread(rank, thread),
                                                  .stack = &thread->stack,
                                                  .call = "",
                                                  .place = thread == first ? 0 : TF_NONE};
    form_groups(&members);
    for (size_t i = 0; i < members.count && i < MOST_GROUPS; i++) {
        *TF_APPEND(finding->listing) =
            tf_copy_text(set_phrase(&members.at[i].group, "thread").text);
        tf_list_stack(finding, members.at[i].stack, MOST_FRAMES);
    }
    list_rest(finding, &members, "thread");
}
