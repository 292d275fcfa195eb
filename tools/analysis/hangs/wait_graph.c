#include "analysis/hangs/wait_graph.h"

#include <stdlib.h>

/* The first nodes are the ranks, then come the meetings, the communicators and the calls. */
struct graph_node {
    uint32_t lacks; /* so many of those that it waits for have yet to go on */
    TF_ARRAY(uint32_t) waiters;
};

struct wait_graph {
    const struct tf_standstill *job;
    TF_ARRAY(struct graph_node) nodes;
};

static void add_edge(struct wait_graph *graph, uint32_t from, uint32_t to)
{
    *TF_APPEND(graph->nodes.at[to].waiters) = from;
}

static uint32_t comm_node(const struct tf_standstill *job, uint32_t comm)
{
    return job->count + (uint32_t)job->meetings.count + comm;
}

static uint32_t target_of(const struct tf_standstill *job, const struct tf_need_of_call *need)
{
    if (need->meeting != TF_NONE)
        return job->count + need->meeting;
    return need->operation->peer == TF_NONE ? comm_node(job, need->operation->comm)
                                            : need->operation->peer;
}

/* Its node is free if it waits for nothing that is known. A loop of polls may test requests that
 * are complete again and again, so those do not end it. */
static uint32_t add_call(struct wait_graph *graph, const struct tf_still_rank *rank,
                         const struct tf_waiting_call *call)
{
    uint32_t node = (uint32_t)graph->nodes.count, unmet = 0, met = 0;
    (void)TF_APPEND(graph->nodes);
    TF_EACH (need, rank->needs) {
        met += need->call == call && need->is_met;
        if (need->call == call && !need->is_met) {
            add_edge(graph, node, target_of(graph->job, need));
            unmet++;
        }
    }
    /* Which of the rank's requests it has is not known, but it has all but so many. */
    uint64_t others =
        call->requests && call->requests < unmet + met ? unmet + met - call->requests : 0;
    graph->nodes.at[node].lacks = call->until == TF_UNTIL_ANY      ? unmet && !met
                                  : call->until == TF_UNTIL_POLLED ? unmet > 0
                                  : unmet > others                 ? unmet - (uint32_t)others
                                                                   : 0;
    return node;
}

static void build(struct wait_graph *graph)
{
    const struct tf_standstill *job = graph->job;
    graph->nodes.count = graph->nodes.room = comm_node(job, (uint32_t)job->waiting->comms.count);
    graph->nodes.at = tf_allocate(graph->nodes.room, sizeof *graph->nodes.at);
    for (uint32_t i = 0; i < job->meetings.count; i++) {
        const struct tf_meeting *meeting = &job->meetings.at[i];
        graph->nodes.at[job->count + i].lacks =
            (uint32_t)meeting->absent.count + (meeting->odd.count > 0);
        TF_EACH (rank, meeting->absent)
            add_edge(graph, job->count + i, *rank);
    }
    for (uint32_t i = 0; i < job->waiting->comms.count; i++) {
        graph->nodes.at[comm_node(job, i)].lacks = job->waiting->comms.at[i].members.count > 0;
        TF_EACH (rank, job->waiting->comms.at[i].members)
            add_edge(graph, comm_node(job, i), *rank);
    }
    for (uint32_t rank = 0; rank < job->count; rank++) {
        if (job->ranks[rank].standing != TF_WAITING)
            continue;
        graph->nodes.at[rank].lacks = 1;
        TF_EACH (call, tf_waiting_of(job->waiting, rank)->calls)
            add_edge(graph, rank, add_call(graph, &job->ranks[rank], call));
    }
}

static void release(struct wait_graph *graph)
{
    TF_ARRAY(uint32_t) free_nodes = {0};
    for (uint32_t i = 0; i < graph->nodes.count; i++)
        if (!graph->nodes.at[i].lacks)
            *TF_APPEND(free_nodes) = i;
    for (size_t i = 0; i < free_nodes.count; i++) {
        const struct graph_node *node = &graph->nodes.at[free_nodes.at[i]];
        TF_EACH (waiter, node->waiters) {
            uint32_t *lacks = &graph->nodes.at[*waiter].lacks;
            if (*lacks == 1)
                *TF_APPEND(free_nodes) = *waiter;
            *lacks -= *lacks > 0;
        }
    }
    free(free_nodes.at);
}

/* A held rank that this need waits for, another than `rank` if there is one; or TF_NONE. */
static uint32_t held_target(const struct wait_graph *graph, uint32_t rank,
                            const struct tf_need_of_call *need)
{
    const struct tf_standstill *job = graph->job;
    uint32_t target = target_of(job, need), found = TF_NONE;
    if (need->is_met || !graph->nodes.at[target].lacks)
        return TF_NONE;
    if (target < job->count)
        return target;
    const uint32_t *ranks;
    size_t count;
    if (need->meeting != TF_NONE) {
        ranks = job->meetings.at[need->meeting].absent.at;
        count = job->meetings.at[need->meeting].absent.count;
    } else {
        ranks = job->waiting->comms.at[need->operation->comm].members.at;
        count = job->waiting->comms.at[need->operation->comm].members.count;
    }
    for (size_t i = 0; i < count && (found == TF_NONE || found == rank); i++)
        if (graph->nodes.at[ranks[i]].lacks)
            found = ranks[i];
    return found;
}

/* Ranks that merely wait for a cycle are left behind on the way into it. */
static void find_cycle(const struct wait_graph *graph, struct tf_deadlock *deadlock, uint32_t rank)
{
    const struct tf_standstill *job = graph->job;
    uint32_t *place = tf_allocate(job->count, sizeof *place); /* 1 + its step */
    while (rank != TF_NONE && !place[rank]) {
        const struct tf_need_of_call *by = tf_main_need(&job->ranks[rank]);
        uint32_t next = held_target(graph, rank, by);
        TF_EACH (need, job->ranks[rank].needs)
            if (next == TF_NONE)
                next = held_target(graph, rank, by = need);
        *TF_APPEND(deadlock->cycle) = (struct tf_cycle_step){rank, by};
        place[rank] = (uint32_t)deadlock->cycle.count;
        rank = next;
    }
    size_t first = rank == TF_NONE ? deadlock->cycle.count : place[rank] - 1;
    deadlock->cycle.count -= first;
    for (size_t i = 0; deadlock->cycle.at && i < deadlock->cycle.count; i++)
        deadlock->cycle.at[i] = deadlock->cycle.at[first + i];
    free(place);
}

struct tf_deadlock tf_find_deadlock(const struct tf_standstill *job)
{
    struct wait_graph graph = {.job = job};
    build(&graph);
    release(&graph);
    struct tf_deadlock deadlock = {.holds = tf_allocate(job->count, sizeof(bool))};
    for (uint32_t rank = 0; rank < job->count; rank++) {
        deadlock.holds[rank] = graph.nodes.at[rank].lacks;
        if (deadlock.holds[rank] && !deadlock.count++)
            find_cycle(&graph, &deadlock, rank);
    }
    TF_EACH (node, graph.nodes)
        free(node->waiters.at);
    free(graph.nodes.at);
    return deadlock;
}

void tf_deadlock_free(struct tf_deadlock *deadlock)
{
    free(deadlock->holds);
    free(deadlock->cycle.at);
}
