#include "flush/parts/estimates/adopt.h"

#include <math.h>
#include <stdlib.h>

#include "flush/job/regions.h"
#include "flush/tree/forest.h"

/* How far the calls of a callee may be from those expected, beside the known errors. */
#define TOLERANCE 0.05

/* Adopting copies nodes. It stops once a tree is so many times its size, plus so many nodes. */
#define MAX_GROWTH 4U
#define FREE_NODES 10000U

/* `habits` has recorded calls by a throttled function and a callee, which may be reached through
 * other throttled ones. With TF_NONE for the callee they are the function's own outermost calls. */
static void count_habit(struct tf_table *habits, uint32_t function, uint32_t callee, uint64_t calls)
{
    uint32_t key[] = {function, callee};
    *(double *)tf_table_value(habits, tf_table_add(habits, key, sizeof key)) += (double)calls;
}

static double habit_of(const struct tf_table *habits, uint32_t function, uint32_t callee)
{
    uint32_t key[] = {function, callee}, position = tf_table_find(habits, key, sizeof key);
    return position == TF_NONE ? 0 : *(const double *)tf_table_value(habits, position);
}

static void learn_from(const struct tf_nodes *nodes, const struct tf_tree_node *node,
                       const struct tf_rank_missed *missed, struct tf_table *habits)
{
    if (!(node->flags & (TF_PATH_RECURSIVE | TF_PATH_FLAT)) &&
        tf_missed_if_throttled(missed, node->region))
        count_habit(habits, node->region, TF_NONE, node->calls);
    const struct tf_tree_node *above = tf_node_at(nodes, node->parent);
    for (unsigned depth = 0;
         depth < TF_MAX_THROTTLED_NESTING && tf_missed_if_throttled(missed, above->region);
         depth++, above = tf_node_at(nodes, above->parent))
        if (above->calls && !(above->flags & TF_PATH_RECURSIVE) && above->region != node->region)
            count_habit(habits, above->region, node->region, node->calls);
}

void tf_learn_callees(struct tf_flush *flush, const struct tf_rank_missed *missed,
                      struct tf_table *habits)
{
    habits->value_size = sizeof(double);
    for (uint32_t i = 0; i < flush->location_count; i++) {
        const struct tf_nodes *nodes = tf_nodes_of(flush, &flush->locations[i]);
        for (uint32_t node = TF_ROOT_NODE + 1; node < tf_node_count(nodes); node++)
            if (tf_node_at(nodes, node)->calls)
                learn_from(nodes, tf_node_at(nodes, node), missed, habits);
    }
    flush->tree.failed |= habits->failed;
}

/* Of a throttled function. */
struct account {
    double calls, tree_ns; /* on all threads, before any is adopted */
    double thread_calls;   /* on the thread at hand */
    double adopted_ns;     /* likewise */
};

struct adopter {
    uint32_t node;
    double lacks; /* calls of the sibling at hand */
};

struct adopting {
    struct tf_flush *flush;
    const struct tf_rank_missed *missed;
    const struct tf_table *habits;
    struct tf_table accounts; /* by region */
    struct tf_nodes *nodes;
    bool knows_callers;       /* the thread's MPI and OpenMP calls are under their real ones */
    struct tf_bytes adopters; /* among the children of the node at hand */
    struct tf_bytes subtree;  /* of struct copy */
};

struct copy {
    uint32_t from, to; /* nodes */
    uint32_t parent;   /* a position in the list */
};

static struct account *account_of(struct adopting *adopting, uint32_t region)
{
    return tf_table_value(&adopting->accounts,
                          tf_table_add(&adopting->accounts, &region, sizeof region));
}

/* Lists a node and all beneath it, parents first. Returns their time. */
static double list_subtree(struct adopting *adopting, uint32_t top)
{
    struct tf_bytes *list = &adopting->subtree;
    double ns = 0;
    list->size = 0;
    tf_bytes_add(list, &(struct copy){.from = top}, sizeof(struct copy));
    for (uint32_t i = 0; i < list->size / sizeof(struct copy); i++) {
        const struct tf_tree_node *node =
            tf_node_at(adopting->nodes, ((const struct copy *)list->data)[i].from);
        ns += (double)node->exclusive_ns;
        TF_FOR_EACH_CHILD (child, adopting->nodes, node)
            tf_bytes_add(list, &(struct copy){.from = child, .parent = i}, sizeof(struct copy));
    }
    return ns;
}

static uint64_t take_share(uint64_t *amount, double share)
{
    uint64_t part = share < 1 ? MIN(tf_whole((double)*amount * share + 0.5), *amount) : *amount;
    *amount -= part;
    return part;
}

static void move_share(struct tf_tree_node *from, struct tf_tree_node *to, double share)
{
    int64_t unlisted = share < 1 ? (int64_t)((double)from->unlisted_ns * share) : from->unlisted_ns;
    from->unlisted_ns -= unlisted;
    to->unlisted_ns = (int64_t)((uint64_t)to->unlisted_ns + (uint64_t)unlisted);
    to->calls += take_share(&from->calls, share);
    to->samples += take_share(&from->samples, share);
    to->exclusive_ns += take_share(&from->exclusive_ns, share);
    from->flags |= from->flags & TF_NODE_SAMPLED ? TF_ESTIMATED_TIMES : TF_ESTIMATED_ALL;
    to->flags |= from->flags & TF_ESTIMATED_ALL;
    to->flags &= from->flags | ~(uint32_t)TF_NODE_SAMPLED;
}

/* Moves a share of the listed subtree beneath `parent`. */
static void move_subtree(struct adopting *adopting, uint32_t parent, double share)
{
    struct copy *list = (struct copy *)adopting->subtree.data;
    for (size_t i = 0; i < adopting->subtree.size / sizeof *list; i++) {
        struct tf_tree_node from = *tf_node_at(adopting->nodes, list[i].from);
        list[i].to = tf_node_child(adopting->nodes, i ? list[list[i].parent].to : parent,
                                   from.region, from.flags);
        move_share(tf_node_at(adopting->nodes, list[i].from),
                   tf_node_at(adopting->nodes, list[i].to), share);
    }
}

/* The calls of `callee` beneath a node, directly or through throttled functions. */
// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
static double calls_beneath(const struct adopting *adopting, const struct tf_tree_node *node,
                            uint32_t callee, unsigned depth)
{
    double calls = 0;
    TF_FOR_EACH_CHILD (i, adopting->nodes, node) {
        const struct tf_tree_node *child = tf_node_at(adopting->nodes, i);
        calls += child->region == callee ? (double)child->calls : 0;
        if (depth > 1 && tf_missed_if_throttled(adopting->missed, child->region))
            calls += calls_beneath(adopting, child, callee, depth - 1);
    }
    return calls;
}

/* How many calls of `callee` a node lacks. Adds to `doubt` how far that may be off. */
static double calls_lacking(struct adopting *adopting, const struct tf_tree_node *node,
                            uint32_t callee, double *doubt)
{
    double seen = habit_of(adopting->habits, node->region, callee);
    if (seen <= 0)
        return 0;
    double expected =
        (double)node->calls * seen / MAX(habit_of(adopting->habits, node->region, TF_NONE), 1);
    double lacks = expected - calls_beneath(adopting, node, callee, TF_MAX_THROTTLED_NESTING);
    double error = TOLERANCE + 2 / sqrt(seen) +
                   (double)tf_missed_if_throttled(adopting->missed, node->region)->calls_error /
                       MAX(account_of(adopting, node->region)->calls, 1);
    /* A throttled callee has its estimated calls there already, and a small lack is noise. */
    if (lacks <=
        (tf_missed_if_throttled(adopting->missed, callee) ? MIN(error, 0.5) * expected : 0))
        return 0;
    *doubt += error * lacks;
    return lacks;
}

/* The part of `ns` that a function may adopt on this thread: all, if the error of its estimate
 * allows that, and else what the estimate leaves. */
static double afford(struct adopting *adopting, uint32_t region, double ns)
{
    const struct tf_missed *missed = tf_missed_if_throttled(adopting->missed, region);
    struct account *account = account_of(adopting, region);
    double share = account->thread_calls / MAX(account->calls, 1);
    double left = share * ((double)missed->recorded_ns + (double)missed->ns - account->tree_ns) -
                  account->adopted_ns;
    if (ns > left + share * (double)missed->error_ns + TOLERANCE * ns)
        ns = MAX(left, 0);
    account->adopted_ns += ns;
    return ns;
}

static void offer(struct adopting *adopting, uint32_t sibling)
{
    struct adopter *adopters = (struct adopter *)adopting->adopters.data;
    size_t count = adopting->adopters.size / sizeof *adopters;
    struct tf_tree_node callee = *tf_node_at(adopting->nodes, sibling);
    if (!callee.calls || (callee.flags & TF_PATH_FLAT))
        return;
    enum tf_paradigm paradigm =
        tf_classes[tf_region_key(adopting->flush, callee.region)->class_].paradigm;
    if (adopting->knows_callers && (paradigm == TF_PARADIGM_MPI || paradigm == TF_PARADIGM_OPENMP))
        return;
    double lacks = 0, doubt = 0;
    for (size_t i = 0; i < count; i++)
        lacks += adopters[i].lacks = calls_lacking(
            adopting, tf_node_at(adopting->nodes, adopters[i].node), callee.region, &doubt);
    /* Calls beyond that are the caller's own. */
    double kept = (double)callee.calls > lacks + doubt ? (double)callee.calls - lacks : 0;
    for (size_t i = count; i-- > 0;) {
        if (adopters[i].lacks <= 0)
            continue;
        double rest = kept;
        for (size_t j = 0; j < i; j++)
            rest += adopters[j].lacks;
        double share = adopters[i].lacks / (adopters[i].lacks + rest);
        double ns = share * list_subtree(adopting, sibling);
        uint32_t region = tf_node_at(adopting->nodes, adopters[i].node)->region;
        share *= ns > 0 ? afford(adopting, region, ns) / ns : 1;
        if (share * (double)tf_node_at(adopting->nodes, sibling)->calls >= 0.5)
            move_subtree(adopting, adopters[i].node, share);
    }
}

static void adopt_among_children(struct adopting *adopting, uint32_t parent, uint64_t most_nodes)
{
    struct tf_nodes *nodes = adopting->nodes;
    adopting->adopters.size = 0;
    TF_FOR_EACH_CHILD (child, nodes, tf_node_at(nodes, parent)) {
        const struct tf_tree_node *node = tf_node_at(nodes, child);
        if (!(node->flags & (TF_PATH_RECURSIVE | TF_PATH_FLAT)) && node->calls &&
            tf_missed_if_throttled(adopting->missed, node->region))
            tf_bytes_add(&adopting->adopters, &(struct adopter){.node = child},
                         sizeof(struct adopter));
    }
    TF_FOR_EACH_CHILD (child, nodes, tf_node_at(nodes, parent))
        if (adopting->adopters.size && tf_node_count(nodes) < most_nodes && !nodes->table.failed)
            offer(adopting, child);
}

/* From the root down, since what a function has adopted may belong to one of its callees. */
static void adopt_in_tree(struct adopting *adopting)
{
    struct tf_nodes *nodes = adopting->nodes;
    for (uint32_t i = 0; i < adopting->accounts.count; i++) {
        struct account *account = tf_table_value(&adopting->accounts, i);
        account->thread_calls = account->adopted_ns = 0;
    }
    for (uint32_t i = 0; i < tf_node_count(nodes); i++) {
        const struct tf_tree_node *node = tf_node_at(nodes, i);
        if (tf_missed_if_throttled(adopting->missed, node->region))
            account_of(adopting, node->region)->thread_calls += (double)node->calls;
    }
    uint64_t most_nodes = (uint64_t)tf_node_count(nodes) * MAX_GROWTH + FREE_NODES;
    struct tf_bytes queue = {0};
    tf_bytes_add(&queue, &(uint32_t){TF_ROOT_NODE}, sizeof(uint32_t));
    for (size_t i = 0; i < queue.size / sizeof(uint32_t); i++) {
        uint32_t parent = ((const uint32_t *)queue.data)[i];
        adopt_among_children(adopting, parent, most_nodes);
        TF_FOR_EACH_CHILD (child, nodes, tf_node_at(nodes, parent))
            tf_bytes_add(&queue, &child, sizeof child);
    }
    adopting->flush->tree.failed |= queue.failed;
    tf_bytes_free(&queue);
}

static void open_accounts(struct adopting *adopting, const struct tf_nodes *nodes)
{
    for (uint32_t i = 0; i < tf_node_count(nodes); i++) {
        const struct tf_tree_node *node = tf_node_at(nodes, i);
        if (!tf_missed_if_throttled(adopting->missed, node->region))
            continue;
        struct account *account = account_of(adopting, node->region);
        account->calls += (double)node->calls;
        account->tree_ns += node->flags & TF_PATH_RECURSIVE ? 0 : (double)node->inclusive_ns;
    }
}

void tf_adopt_callees(struct tf_flush *flush, const struct tf_rank_missed *missed,
                      const struct tf_table *habits)
{
    struct adopting adopting = {flush, missed, habits,
                                .accounts.value_size = sizeof(struct account)};
    for (uint32_t i = 0; i < flush->location_count; i++)
        open_accounts(&adopting, tf_nodes_of(flush, &flush->locations[i]));
    for (uint32_t i = 0; i < flush->location_count; i++) {
        adopting.nodes = tf_nodes_of(flush, &flush->locations[i]);
        adopting.knows_callers = flush->locations[i].has_callers;
        adopt_in_tree(&adopting);
    }
    flush->tree.failed |=
        adopting.accounts.failed || adopting.adopters.failed || adopting.subtree.failed;
    tf_table_free(&adopting.accounts);
    tf_bytes_free(&adopting.adopters);
    tf_bytes_free(&adopting.subtree);
}
