/* Receives get the numbers of their messages, in a number of steps that does not grow with theirs.
 */
#include <stdlib.h>

#include "model.h"
#include "mpi/tables/queues.h"
#include "recorder.h"
#include "suite.h"

#define RECEIVES 3000U
#define MOST_OPEN 40U
#define FEW_TAGS 3

static struct receive receives[RECEIVES], *posted[MOST_OPEN];
static unsigned receive_count, open_count;
static uint64_t seed;

static unsigned draw(unsigned below)
{
    return (unsigned)(next_random(&seed) % below);
}

static bool is_over(const struct receive *receive)
{
    return receive->ordinal || receive->is_cancelled;
}

static struct receive *take_open(unsigned index)
{
    struct receive *receive = posted[index];
    posted[index] = posted[--open_count];
    return receive;
}

static void complete_some(unsigned tries)
{
    struct receive *chosen[MOST_OPEN];
    unsigned count = 0;
    for (; tries && open_count; tries--) {
        unsigned index = draw(open_count);
        if (is_over(posted[index]))
            chosen[count++] = take_open(index);
    }
    complete(chosen, count);
}

/* One receive in `rarity` has each wildcard. */
static void act(unsigned rarity, bool frees)
{
    unsigned dice = draw(100), index = draw(open_count + !open_count);
    int peer = (int)draw(PEERS), tag = (int)draw(FEW_TAGS);
    if (dice < 30 && open_count < MOST_OPEN) {
        struct receive *receive = posted[open_count++] = &receives[receive_count++];
        post(receive, draw(rarity) ? peer : MPI_ANY_SOURCE, draw(rarity) ? tag : MPI_ANY_TAG);
        receive->is_slow = !draw(4);
    } else if (dice < 60) {
        deliver(peer, tag);
    } else if (dice < 64) {
        receive_now(&receives[receive_count++], peer, tag);
    } else if (dice < 69 && open_count) {
        cancel(posted[index]);
    } else if (dice < 71 && open_count && frees) {
        if (posted[index]->peer != MPI_ANY_SOURCE && posted[index]->tag != MPI_ANY_TAG)
            complete((struct receive *[]){take_open(index)}, 1);
    } else {
        complete_some(1 + draw(5));
    }
}

static void run_randomly(unsigned variant, bool frees)
{
    static const unsigned rarities[] = {2, 8, 100, UINT32_MAX};
    seed = variant;
    start_model(variant % 2);
    while (receive_count < RECEIVES)
        act(rarities[variant / 2 % 4], frees);
    for (unsigned i = 0; i < open_count; i++)
        if (!is_over(posted[i]))
            cancel(posted[i]);
    while (open_count)
        complete_some(2);
}

static struct tf_record written[PEERS][FEW_TAGS][RECEIVES + 1]; /* by number */

static void collect(const struct kept *kept, void *cancelled)
{
    const uint64_t *field = kept->record.fields;
    *(unsigned *)cancelled += kept->record.kind == TF_KIND_CANCELLED;
    if (kept->record.kind != TF_KIND_RECEIVE)
        return;
    ck_assert_uint_eq(kept->record.count, TF_ENDPOINT_NUMBER + 1);
    ck_assert_uint_eq(field[TF_ENDPOINT_NUMBER], field[TF_ENDPOINT_BYTES]);
    written[field[TF_ENDPOINT_PEER]][field[TF_ENDPOINT_TAG]][field[TF_ENDPOINT_NUMBER]] =
        kept->record;
}

/* Once the posts of deferred receives are dropped, a reader orders those by their completions. The
 * ones that it would then misplace are marked, and no others. */
static void check_order(const struct tf_record *records)
{
    uint64_t latest = 0;
    for (const struct tf_record *record = records + 1; record->kind; record++) {
        uint64_t flags = record->fields[TF_ENDPOINT_FLAGS];
        uint64_t time = flags & TF_ENDPOINT_DEFERRED ? record->end : record->end - record->span;
        ck_assert_int_eq(!!(flags & TF_ENDPOINT_OVERTOOK), time < latest);
        ck_assert(time >= latest || (flags & TF_ENDPOINT_DEFERRED));
        latest = time > latest ? time : latest;
    }
}

START_TEST(every_receive_gets_the_number_of_its_message)
{
    run_randomly((unsigned)_i, false);
    unsigned cancelled = 0;
    each_record(collect, &cancelled);
    for (const struct receive *receive = receives; receive < receives + RECEIVES; receive++) {
        cancelled -= receive->is_cancelled;
        if (receive->ordinal)
            ck_assert_uint_eq(written[receive->peer][receive->tag][receive->ordinal].end,
                              receive->completed);
    }
    for (unsigned i = 0; i < PEERS * FEW_TAGS; i++)
        check_order(written[i / FEW_TAGS][i % FEW_TAGS]);
    ck_assert_uint_eq(cancelled, 0);
    ck_assert_uint_eq(world.references, 1);
    ck_assert_uint_eq(tf_mpi_receives.unsettled, 0);
    ck_assert_ptr_null(tf_mpi_next_queued(NULL));
}
END_TEST

START_TEST(freed_receives_lead_to_no_wrong_number)
{
    run_randomly((unsigned)_i, true);
    unsigned cancelled = 0;
    each_record(collect, &cancelled);
    ck_assert_uint_gt(cancelled, 0);
    ck_assert_uint_eq(world.references, 1);
}
END_TEST

START_TEST(all_that_are_open_at_the_end_are_found)
{
    start_model(false);
    for (int i = 0; i < 2000; i++)
        post(&receives[i], i % 2 ? MPI_ANY_SOURCE : 0, i % 701);
    unsigned found = 0;
    for (const struct tf_mpi_request *request = NULL; (request = tf_mpi_next_queued(request));)
        found++;
    ck_assert_uint_eq(found, 2000);
}
END_TEST

/* The first wildcard has no answer when a receive needs it, and is never waited for. */
START_TEST(a_slow_wildcard_is_asked_about_again)
{
    start_model(false);
    post(&receives[0], MPI_ANY_SOURCE, MPI_ANY_TAG);
    receives[0].is_slow = true;
    receive_now(&receives[1], 0, 0);
    receives[0].is_slow = false;
    receive_now(&receives[2], 0, 0);
    ck_assert_uint_eq(world.references, 2);
}
END_TEST

static void check_band(const struct kept *kept, void *count)
{
    if (kept->record.kind != TF_KIND_RECEIVE)
        return;
    ck_assert_int_eq(kept->partition % TF_BANDS,
                     __builtin_ctzll(tf_stream_draw(kept->record.fields[TF_ENDPOINT_BYTES])));
    ++*(unsigned *)count;
}

/* In another band, thinning would never keep both ends of a message. */
START_TEST(a_receive_behind_a_cancelled_one_is_in_the_band_of_its_send)
{
    start_model(_i % 2);
    for (struct receive *pair = receives; pair < receives + 40; pair += 2) {
        post(&pair[0], 0, 0);
        cancel(&pair[0]);
        if (_i == 2) {
            receive_now(&pair[1], 0, 0);
            complete((struct receive *[]){&pair[0]}, 1);
        } else {
            post(&pair[1], 0, 0);
            deliver(0, 0);
            complete((struct receive *[]){&pair[0], &pair[1]}, 2);
        }
    }
    unsigned count = 0;
    each_record(check_band, &count);
    ck_assert_uint_eq(count, 20);
}
END_TEST

static void *receive_earlier(void *blocks)
{
    tf_fake_ticks = receives[0].completed - 500;
    if (blocks) {
        receive_now(&receives[1], 0, 0);
    } else {
        post(&receives[1], 0, 0);
        tf_fake_ticks += 1000;
        complete((struct receive *[]){deliver(0, 0)}, 1);
    }
    return NULL;
}

/* A thread reads the clock before another completes a wildcard, and gets the lock after that. */
START_TEST(a_wait_during_a_receive_leaves_no_doubt_about_their_order)
{
    start_model(true);
    post(&receives[0], MPI_ANY_SOURCE, 0);
    tf_fake_ticks += 1000;
    complete((struct receive *[]){deliver(0, 0)}, 1);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, receive_earlier, _i ? &thread : NULL), 0);
    pthread_join(thread, NULL);
    unsigned cancelled = 0;
    each_record(collect, &cancelled);
    ck_assert(written[0][0][2].kind);
    check_order(written[0][0]);
}
END_TEST

enum pool { ONE_TAG, OWN_TAGS, BEHIND_A_WILDCARD, TAGS_BEHIND_A_WILDCARD, CROSSED, EXACT, POOL_N };
enum ending { OLDEST_FIRST, NEWEST_FIRST, ANY_ORDER, ALL_AT_ONCE, CANCELLED, ENDING_N };

static void post_pool(enum pool pool, int size, bool matches)
{
    for (int i = 0; i < size; i++) {
        bool own_tag = pool == OWN_TAGS || pool == TAGS_BEHIND_A_WILDCARD || pool == CROSSED;
        bool leads = i == 0 && (pool == BEHIND_A_WILDCARD || pool == TAGS_BEHIND_A_WILDCARD);
        bool any_tag = leads || (pool == CROSSED && i % 2);
        bool any_source = leads || pool <= OWN_TAGS || (pool == CROSSED && !any_tag);
        int tag = own_tag ? i : 0;
        post(&receives[i], any_source ? MPI_ANY_SOURCE : 0, any_tag ? MPI_ANY_TAG : tag);
        if (matches)
            ck_assert_ptr_eq(deliver(0, tag), &receives[i]);
    }
}

static uint64_t steps_for_pools(enum pool pool, enum ending ending, unsigned size, unsigned rounds)
{
    static struct receive *order[RECEIVES];
    uint64_t before = steps;
    for (; rounds; rounds--) {
        post_pool(pool, (int)size, ending != CANCELLED);
        for (unsigned i = 0; i < size; i++) {
            unsigned place = ending == ANY_ORDER ? draw(i + 1) : i;
            order[i] = order[place];
            order[place] = &receives[ending == NEWEST_FIRST ? size - 1 - i : i];
        }
        unsigned at_once = ending == ALL_AT_ONCE ? size : 1;
        for (unsigned i = 0; i < size; i += at_once) {
            if (ending == CANCELLED)
                cancel(order[i]);
            complete(order + i, at_once);
        }
        ck_assert_uint_eq(world.references, 1);
    }
    return steps - before;
}

START_TEST(a_receive_takes_as_many_steps_among_800_as_among_8)
{
    enum pool pool = (unsigned)_i / 2 % POOL_N;
    enum ending ending = (unsigned)_i / 2 / POOL_N;
    start_model(_i % 2);
    uint64_t few = steps_for_pools(pool, ending, 8, 200),
             many = steps_for_pools(pool, ending, 800, 2);
    ck_assert_uint_gt(few, 20 * UINT64_C(1600));
    ck_assert_uint_lt(many, few * 3 / 2);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("receives");
    TCase *tests = tcase_create("all");
    tcase_add_loop_test(tests, every_receive_gets_the_number_of_its_message, 0, 32);
    tcase_add_loop_test(tests, freed_receives_lead_to_no_wrong_number, 0, 32);
    tcase_add_test(tests, all_that_are_open_at_the_end_are_found);
    tcase_add_test(tests, a_slow_wildcard_is_asked_about_again);
    tcase_add_loop_test(tests, a_receive_behind_a_cancelled_one_is_in_the_band_of_its_send, 0, 3);
    tcase_add_loop_test(tests, a_wait_during_a_receive_leaves_no_doubt_about_their_order, 0, 2);
    tcase_add_loop_test(tests, a_receive_takes_as_many_steps_among_800_as_among_8, 0,
                        2 * POOL_N * ENDING_N);
    suite_add_tcase(suite, tests);
    return suite;
}
