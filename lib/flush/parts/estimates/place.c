#include "flush/parts/estimates/place.h"

#include <stdlib.h>

#include "flush/job/regions.h"
#include "flush/tree/forest.h"

/* A node's mean duration is pulled towards its function's, as if by so many more calls. */
#define USUAL_CALLS 100.0

/* In sharing out calls, the recorded ones count as much as samples of this much time. */
#define RECORDED_WORTH_NS 1e6

/* A node of any thread. */
struct spot {
    uint32_t location, node;
};

/* A node of a throttled function. */
struct throttled_site {
    double calls, mean_ns; /* as recorded; the second is of exclusive time */
    double placed_ns;
};

struct holder {
    double room, wanted; /* of its exclusive time */
    bool has_sites;
};

/* A function and a region that holds it. */
struct pair {
    double sampled_ns, room;
    uint32_t next;           /* another sampled pair with this holder, or TF_NONE */
    struct spot example;     /* its heaviest site; the root if there is none */
    uint32_t example_holder; /* above that */
    double example_ns;
};

/* A function and a node that holds it. The indexes are positions in the tables. */
struct claim {
    uint32_t function, holder, pair;
    double recorded_ns; /* the exclusive time of the sites beneath the holder */
    bool is_likely;
    double wanted, given;
};

struct demand {
    double taken, weights;
    uint64_t calls_left;
    bool has_frameless_holder;
};

struct placing {
    struct tf_flush *flush;
    struct tf_rank_missed *missed;
    struct demand *demands;     /* as missed->regions */
    struct tf_table sites;      /* by spot */
    struct tf_table holders;    /* by spot */
    struct tf_table pairs;      /* by function and the holder's region */
    struct tf_table claims;     /* by function and holder */
    struct tf_table seen_pairs; /* a pair and a location on which it was recorded */
};

static struct tf_nodes *tree_of(const struct placing *placing, struct spot spot)
{
    return tf_nodes_of(placing->flush, &placing->flush->locations[spot.location]);
}

static struct tf_tree_node *node_at(const struct placing *placing, struct spot spot)
{
    return tf_node_at(tree_of(placing, spot), spot.node);
}

static struct spot spot_at(const struct tf_table *table, uint32_t position)
{
    return *(const struct spot *)tf_table_key(table, position);
}

static uint32_t add_two(struct tf_table *table, uint32_t first, uint32_t second)
{
    uint32_t key[] = {first, second};
    return tf_table_add(table, key, sizeof key);
}

static uint32_t position_of(const struct placing *placing, uint32_t region)
{
    return tf_table_find(&placing->missed->regions, &region, sizeof region);
}

static uint32_t region_at(const struct placing *placing, uint32_t function)
{
    return *(const uint32_t *)tf_table_key(&placing->missed->regions, function);
}

static const struct tf_missed *missed_at(const struct placing *placing, uint32_t function)
{
    return tf_table_value(&placing->missed->regions, function);
}

static double mean_of(const struct placing *placing, uint32_t region)
{
    const struct tf_region_totals *totals = tf_totals_of(placing->flush, region);
    return MAX((double)totals->exclusive_ns / MAX((double)totals->calls, 1), 1);
}

static struct throttled_site *site_of(struct placing *placing, struct spot spot)
{
    struct throttled_site *site =
        tf_table_value(&placing->sites, add_two(&placing->sites, spot.location, spot.node));
    struct tf_tree_node *node = node_at(placing, spot);
    if (site->mean_ns <= 0) {
        site->calls = (double)node->calls;
        site->mean_ns =
            ((double)node->exclusive_ns + USUAL_CALLS * mean_of(placing, node->region)) /
            (site->calls + USUAL_CALLS);
        node->flags = (node->flags | TF_ESTIMATED_ALL) & ~(uint32_t)TF_NODE_SAMPLED;
    }
    return site;
}

/* The time of an MPI call or of a wait stays its own. */
static struct claim *claim_of(struct placing *placing, uint32_t function, struct spot spot)
{
    const struct tf_tree_node *node = node_at(placing, spot);
    const struct tf_region_value *value = tf_table_value(&placing->flush->regions, node->region);
    uint32_t holder = add_two(&placing->holders, spot.location, spot.node);
    ((struct holder *)tf_table_value(&placing->holders, holder))->room =
        value->activity == TF_ACTIVITY_USEFUL ? (double)node->exclusive_ns : 0;
    uint32_t pair = add_two(&placing->pairs, function, node->region);
    struct claim *claim =
        tf_table_value(&placing->claims, add_two(&placing->claims, function, holder));
    claim->function = function;
    claim->holder = holder;
    claim->pair = pair;
    return claim;
}

/* The nodes that may hold a site: its caller, and the callers of throttled ones. Returns how many.
 */
static unsigned holders_above(const struct placing *placing, struct spot site,
                              uint32_t holders[TF_MAX_THROTTLED_NESTING])
{
    const struct tf_nodes *nodes = tree_of(placing, site);
    const struct tf_tree_node *node = tf_node_at(nodes, site.node);
    uint32_t function = node->region;
    unsigned count = 0;
    for (unsigned depth = 0;
         depth < TF_MAX_THROTTLED_NESTING && tf_missed_if_throttled(placing->missed, node->region);
         depth++) {
        holders[count] = node->parent;
        node = tf_node_at(nodes, node->parent);
        count += node->region != function;
    }
    return count;
}

static void claim_above(struct placing *placing, struct spot spot)
{
    const struct throttled_site *site = site_of(placing, spot);
    double ns = site->calls * site->mean_ns;
    uint32_t function = position_of(placing, node_at(placing, spot)->region);
    uint32_t holders[TF_MAX_THROTTLED_NESTING];
    for (unsigned i = holders_above(placing, spot, holders); i-- > 0;) {
        struct spot above = {spot.location, holders[i]};
        struct claim *claim = claim_of(placing, function, above);
        claim->recorded_ns += ns;
        claim->is_likely = true;
        ((struct holder *)tf_table_value(&placing->holders, claim->holder))->has_sites = true;
        add_two(&placing->seen_pairs, claim->pair, spot.location);
        struct pair *pair = tf_table_value(&placing->pairs, claim->pair);
        if (ns > pair->example_ns)
            *pair = (struct pair){.example = spot, .example_holder = above.node, .example_ns = ns};
        placing->demands[function].has_frameless_holder |=
            above.node != TF_ROOT_NODE &&
            tf_region_key(placing->flush, node_at(placing, above)->region)->class_ !=
                TF_CLASS_FUNCTION;
    }
}

/* Fills `first`, by a holder's region, with lists of the pairs that samples have found. */
static void list_sampled_pairs(struct placing *placing, uint32_t *first)
{
    const struct tf_bytes *all = &placing->missed->held;
    for (size_t i = 0; i < all->size / sizeof(struct tf_held); i++) {
        struct tf_held held = ((const struct tf_held *)all->data)[i];
        uint32_t function = position_of(placing, held.function);
        uint32_t position = add_two(&placing->pairs, function, held.holder);
        struct pair *pair = tf_table_value(&placing->pairs, position);
        /* A sample of the stack does not show a user's region: it takes the function around that.
         */
        if (!held.ns || held.holder >= placing->flush->regions.count ||
            (pair->example_ns <= 0 && placing->demands[function].has_frameless_holder &&
             tf_region_key(placing->flush, held.holder)->class_ == TF_CLASS_FUNCTION))
            continue;
        if (pair->sampled_ns <= 0) {
            pair->next = first[held.holder];
            first[held.holder] = position;
        }
        pair->sampled_ns += (double)held.ns;
    }
}

/* Samples name a holder's region, and not its node. One beneath which the function was never
 * recorded is likely only if nothing speaks against it: neither other throttled functions there,
 * nor this one beneath another node of the thread. */
static void claim_if_sampled(struct placing *placing, struct spot spot, uint32_t first_pair)
{
    for (uint32_t position = first_pair; position != TF_NONE;) {
        uint32_t function = *(const uint32_t *)tf_table_key(&placing->pairs, position);
        struct claim *claim = claim_of(placing, function, spot);
        const struct holder *holder = tf_table_value(&placing->holders, claim->holder);
        uint32_t seen[] = {position, spot.location};
        claim->is_likely |=
            !holder->has_sites && tf_table_find(&placing->seen_pairs, seen, sizeof seen) == TF_NONE;
        position = ((const struct pair *)tf_table_value(&placing->pairs, position))->next;
    }
}

static void make_claims(struct placing *placing)
{
    struct tf_flush *flush = placing->flush;
    for (struct spot spot = {0}; spot.location < flush->location_count; spot.location++)
        for (spot.node = 0; spot.node < tf_node_count(tree_of(placing, spot)); spot.node++)
            if (node_at(placing, spot)->calls &&
                tf_missed_if_throttled(placing->missed, node_at(placing, spot)->region))
                claim_above(placing, spot);

    uint32_t *first = tf_flush_alloc(flush, flush->regions.count, sizeof *first);
    if (!first)
        return;
    for (uint32_t region = 0; region < flush->regions.count; region++)
        first[region] = TF_NONE;
    list_sampled_pairs(placing, first);
    for (struct spot spot = {0}; spot.location < flush->location_count; spot.location++)
        for (spot.node = 0; spot.node < tf_node_count(tree_of(placing, spot)); spot.node++) {
            const struct tf_tree_node *node = node_at(placing, spot);
            if (node->exclusive_ns && node->region < flush->regions.count)
                claim_if_sampled(placing, spot, first[node->region]);
        }
    free(first);
}

enum round { LIKELY_SAMPLED, ALL_SAMPLED, RECORDED, RECORDED_AGAIN, ANY, ROUND_N };

struct claimed {
    struct claim *claim;
    struct holder *holder;
    struct pair *pair;
    struct demand *demand;
};

static struct claimed claimed_at(const struct placing *placing, uint32_t position)
{
    struct claim *claim = tf_table_value(&placing->claims, position);
    return (struct claimed){claim, tf_table_value(&placing->holders, claim->holder),
                            tf_table_value(&placing->pairs, claim->pair),
                            &placing->demands[claim->function]};
}

static double room_in(struct claimed it, enum round round)
{
    return round != LIKELY_SAMPLED || it.claim->is_likely ? it.holder->room : 0;
}

static double weight_of(struct claimed it, enum round round)
{
    if (round <= ALL_SAMPLED)
        return it.pair->sampled_ns * room_in(it, round) / MAX(it.pair->room, 1);
    return round == ANY ? it.holder->room : (it.holder->room >= 1) * it.claim->recorded_ns;
}

static void weigh(struct placing *placing, enum round round)
{
    for (uint32_t i = 0; i < placing->claims.count; i++) {
        struct claimed it = claimed_at(placing, i);
        it.demand->weights = it.holder->wanted = it.pair->room = 0;
    }
    for (uint32_t i = 0; i < placing->claims.count; i++)
        claimed_at(placing, i).pair->room += room_in(claimed_at(placing, i), round);
    for (uint32_t i = 0; i < placing->claims.count; i++)
        claimed_at(placing, i).demand->weights += weight_of(claimed_at(placing, i), round);
}

/* Where samples found far more than the likely nodes have, the function has run beneath the others
 * too: it was recorded in the set-up only, say. Then none is preferred, lest those be emptied. */
static void widen_likely(struct placing *placing)
{
    weigh(placing, LIKELY_SAMPLED);
    for (uint32_t i = 0; i < placing->claims.count; i++) {
        struct claimed it = claimed_at(placing, i);
        it.claim->is_likely |= 2 * it.pair->room < it.pair->sampled_ns;
    }
}

/* Each function asks its holders for the own time that it still lacks. A holder that is asked for
 * more than it has gives each the same share. */
static void take_from_holders(struct placing *placing, enum round round)
{
    weigh(placing, round);
    for (uint32_t i = 0; i < placing->claims.count; i++) {
        struct claimed it = claimed_at(placing, i);
        double own_ns = (double)missed_at(placing, it.claim->function)->own_ns;
        /* Samples speak for up to as much again as they have seen. */
        double goal = round <= ALL_SAMPLED ? MIN(own_ns, 2 * it.demand->weights) : own_ns;
        it.claim->wanted =
            MAX(goal - it.demand->taken, 0) * weight_of(it, round) / MAX(it.demand->weights, 1);
        it.holder->wanted += it.claim->wanted;
    }
    for (uint32_t i = 0; i < placing->claims.count; i++) {
        struct claimed it = claimed_at(placing, i);
        double given = it.claim->wanted * MIN(it.holder->room / MAX(it.holder->wanted, 1), 1);
        it.claim->given += given;
        it.demand->taken += given;
    }
    for (uint32_t i = 0; i < placing->holders.count; i++) {
        struct holder *holder = tf_table_value(&placing->holders, i);
        holder->room = MAX(holder->room - holder->wanted, 0);
    }
}

static void move_time(struct placing *placing, const struct claim *claim, struct spot to, double ns)
{
    struct spot from = spot_at(&placing->holders, claim->holder);
    struct throttled_site *site = site_of(placing, to);
    uint64_t moved = tf_node_move_time(tree_of(placing, to), from.node, to.node, tf_whole(ns));
    site->placed_ns += (double)moved;
    if (!moved || from.node == TF_ROOT_NODE)
        return;
    const struct tf_missed *missed = missed_at(placing, claim->function);
    double error = (double)moved * (double)missed->error_ns / MAX((double)missed->own_ns, 1);
    struct tf_missed *holder = tf_missed_of(placing->missed, node_at(placing, from)->region);
    holder->callees_ns += moved;
    holder->callees_error_ns += tf_whole(error);
}

static void move_to_site(struct placing *placing, uint32_t position)
{
    struct spot spot = spot_at(&placing->sites, position);
    struct throttled_site site = *site_of(placing, spot);
    uint32_t holders[TF_MAX_THROTTLED_NESTING];
    for (unsigned i = holders_above(placing, spot, holders); i-- > 0;) {
        const struct claim *claim = tf_table_value(
            &placing->claims,
            add_two(&placing->claims, position_of(placing, node_at(placing, spot)->region),
                    add_two(&placing->holders, spot.location, holders[i])));
        move_time(placing, claim, spot,
                  claim->given * site.calls * site.mean_ns / MAX(claim->recorded_ns, 1e-9));
    }
}

/* Makes a site beneath the holder, with the throttled callers that it has elsewhere. */
static void move_to_new_site(struct placing *placing, struct claimed it)
{
    uint32_t regions[TF_MAX_THROTTLED_NESTING] = {region_at(placing, it.claim->function)};
    unsigned count = 1;
    struct spot spot = it.pair->example;
    while (spot.node != TF_ROOT_NODE && count < TF_MAX_THROTTLED_NESTING &&
           (spot.node = node_at(placing, spot)->parent) != it.pair->example_holder)
        regions[count++] = node_at(placing, spot)->region;
    spot = spot_at(&placing->holders, it.claim->holder);
    while (count-- > 0) {
        spot.node = tf_node_child(tree_of(placing, spot), spot.node, regions[count], 0);
        site_of(placing, spot);
    }
    move_time(placing, it.claim, spot, it.claim->given);
}

static double calls_weight(const struct placing *placing, uint32_t region,
                           const struct throttled_site *site)
{
    double recorded = MAX((double)tf_totals_of(placing->flush, region)->calls, 1);
    return site->placed_ns / site->mean_ns +
           RECORDED_WORTH_NS / mean_of(placing, region) * MAX(site->calls, 1) / recorded;
}

/* Every missed call gets a node: the last site of a function takes what is left. */
static void share_out_calls(struct placing *placing, uint32_t functions)
{
    for (uint32_t i = 0; i < functions; i++)
        placing->demands[i] = (struct demand){.calls_left = missed_at(placing, i)->calls};
    for (unsigned pass = 0; pass < 2; pass++)
        for (uint32_t i = 0; i < placing->sites.count; i++) {
            struct tf_tree_node *node = node_at(placing, spot_at(&placing->sites, i));
            uint32_t function = position_of(placing, node->region);
            if (function >= functions)
                continue;
            struct demand *demand = &placing->demands[function];
            double weight = calls_weight(placing, node->region, tf_table_value(&placing->sites, i));
            if (pass == 0) {
                demand->weights += weight;
                continue;
            }
            uint64_t all = missed_at(placing, function)->calls;
            demand->taken += weight;
            uint64_t left = tf_whole((double)all * (1 - demand->taken / demand->weights) + 0.5);
            left = MIN(left, demand->calls_left);
            node->calls += demand->calls_left - left;
            demand->calls_left = left;
        }
    /* It is on no path at all. */
    for (uint32_t i = 0; i < functions; i++)
        if (placing->demands[i].calls_left) {
            struct spot spot = {0};
            spot.node = tf_node_child(tree_of(placing, spot), TF_ROOT_NODE, region_at(placing, i),
                                      (uint32_t)TF_PATH_FLAT | TF_ESTIMATED_ALL);
            node_at(placing, spot)->calls += placing->demands[i].calls_left;
        }
}

static bool has_failed(struct placing *placing)
{
    return placing->flush->tree.failed |=
           placing->sites.failed || placing->holders.failed || placing->pairs.failed ||
           placing->claims.failed || placing->seen_pairs.failed || placing->missed->regions.failed;
}

static void place(struct placing *placing, uint32_t functions)
{
    make_claims(placing);
    if (has_failed(placing))
        return;
    widen_likely(placing);
    for (enum round round = 0; round < ROUND_N; round++)
        take_from_holders(placing, round);
    for (uint32_t i = 0; i < placing->sites.count; i++)
        move_to_site(placing, i);
    for (uint32_t i = 0; i < placing->claims.count; i++) {
        struct claimed it = claimed_at(placing, i);
        if (it.claim->recorded_ns <= 0 && it.claim->given >= 1)
            move_to_new_site(placing, it);
    }
    if (!has_failed(placing))
        share_out_calls(placing, functions);
}

void tf_place_missed(struct tf_flush *flush, struct tf_rank_missed *missed)
{
    struct placing placing = {
        .flush = flush,
        .missed = missed,
        .demands = tf_flush_alloc(flush, missed->regions.count, sizeof(struct demand)),
        .sites.value_size = sizeof(struct throttled_site),
        .holders.value_size = sizeof(struct holder),
        .pairs.value_size = sizeof(struct pair),
        .claims.value_size = sizeof(struct claim),
    };
    if (placing.demands && !has_failed(&placing))
        place(&placing, missed->regions.count);
    free(placing.demands);
    tf_table_free(&placing.sites);
    tf_table_free(&placing.holders);
    tf_table_free(&placing.pairs);
    tf_table_free(&placing.claims);
    tf_table_free(&placing.seen_pairs);
}
