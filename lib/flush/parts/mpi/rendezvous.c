#include "flush/parts/mpi/rendezvous.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Tickets in one round. Recovery has all ranks in one process, and they share TICKETS_IN_ALL. */
#define SLICE_SIZE 16384U
#define MIN_SLICE_SIZE 1024U
#define TICKETS_IN_ALL (1U << 19)

#define ROUNDS_WITHOUT_FILE 3U
#define DEALING_TICKETS (1U << 16)
#define MIN_HAND 8U

struct packet {
    struct tf_ticket ticket;
    uint64_t from;
};

/* A slice of the scratch file, and the tickets that are yet to be written to it. */
struct slice {
    uint64_t end; /* so far, in tickets from the start of the file */
    uint32_t held;
};

struct meeting {
    const struct tf_rendezvous *plan;
    struct tf_tree *tree;
    uint64_t rounds, round;
    struct tf_bytes outbox, arrivals;
    uint8_t *met;

    int file; /* or -1 */
    bool file_failed;
    struct slice *slices;
    struct tf_ticket *hands;
    uint32_t hand_size;
};

static uint64_t slice_of(const struct meeting *meeting, struct tf_ticket ticket)
{
    return (ticket.key >> 32) * meeting->rounds >> 32;
}

static void count_ticket(void *taker, struct tf_ticket ticket)
{
    struct meeting *meeting = taker;
    meeting->slices[slice_of(meeting, ticket)].end++;
}

static void write_hand(struct meeting *meeting, uint64_t index)
{
    struct slice *slice = &meeting->slices[index];
    size_t size = slice->held * sizeof(struct tf_ticket);
    meeting->file_failed = meeting->file_failed ||
                           pwrite(meeting->file, meeting->hands + index * meeting->hand_size, size,
                                  (off_t)(slice->end * sizeof(struct tf_ticket))) != (ssize_t)size;
    slice->end += slice->held;
    slice->held = 0;
}

static void deal_ticket(void *taker, struct tf_ticket ticket)
{
    struct meeting *meeting = taker;
    uint64_t index = slice_of(meeting, ticket);
    meeting->hands[index * meeting->hand_size + meeting->slices[index].held++] = ticket;
    if (meeting->slices[index].held == meeting->hand_size)
        write_hand(meeting, index);
}

/* It lies beside the trace: /tmp is memory on many compute nodes. */
static int open_scratch(const char *directory)
{
    char *path;
    if (asprintf(&path, "%s/.pairing-XXXXXX", directory) < 0)
        return -1;
    int file = mkostemp(path, O_CLOEXEC);
    if (file >= 0)
        unlink(path);
    free(path);
    return file;
}

/* If that does not work, each round goes through the image again. */
static void deal_into_file(struct meeting *meeting)
{
    const struct tf_rendezvous *plan = meeting->plan;
    uint64_t hand_size = DEALING_TICKETS / meeting->rounds;
    meeting->hand_size = hand_size > MIN_HAND ? (uint32_t)hand_size : MIN_HAND;
    meeting->slices = calloc(meeting->rounds, sizeof *meeting->slices);
    meeting->hands = malloc(meeting->rounds * meeting->hand_size * sizeof *meeting->hands);
    if (meeting->slices && meeting->hands)
        meeting->file = open_scratch(plan->flush->request->directory);
    if (meeting->file >= 0) {
        plan->each_ticket(plan->context, count_ticket, meeting);
        for (uint64_t i = 0, start = 0; i < meeting->rounds; i++) {
            uint64_t count = meeting->slices[i].end;
            meeting->slices[i].end = start;
            start += count;
        }
        plan->each_ticket(plan->context, deal_ticket, meeting);
        for (uint64_t i = 0; i < meeting->rounds; i++)
            write_hand(meeting, i);
    }
    free(meeting->hands);
}

static void post_ticket(void *taker, struct tf_ticket ticket)
{
    struct meeting *meeting = taker;
    if (slice_of(meeting, ticket) == meeting->round)
        tf_post(&meeting->outbox, (uint32_t)ticket.key % meeting->tree->ranks,
                &(struct packet){ticket, meeting->tree->rank}, sizeof(struct packet));
}

static bool post_from_file(struct meeting *meeting)
{
    if (meeting->file < 0 || meeting->file_failed)
        return false;
    uint64_t start = meeting->round ? meeting->slices[meeting->round - 1].end : 0;
    size_t count = meeting->slices[meeting->round].end - start;
    struct tf_ticket *tickets = malloc((count + 1) * sizeof *tickets);
    bool whole =
        tickets && pread(meeting->file, tickets, count * sizeof *tickets,
                         (off_t)(start * sizeof *tickets)) == (ssize_t)(count * sizeof *tickets);
    for (size_t i = 0; whole && i < count; i++)
        post_ticket(meeting, tickets[i]);
    free(tickets);
    return whole;
}

static void take_arrival(void *context, const void *packet, size_t size)
{
    tf_bytes_add(&((struct meeting *)context)->arrivals, packet, size);
}

struct tally {
    uint64_t key;
    uint64_t terms;
    uint32_t from, to;
    int32_t sum;
    bool conflict;
};

/* A key of 0 marks an unused tally; it is as unlikely as two keys that are equal by chance. */
static struct tally *tally_of(struct tally *tallies, size_t mask, const struct tf_ticket *ticket)
{
    size_t slot = (size_t)(ticket->key * UINT64_C(0x9e3779b97f4a7c15) >> 32) & mask;
    while (tallies[slot].key && tallies[slot].key != ticket->key)
        slot = (slot + 1) & mask;
    if (!tallies[slot].key)
        tallies[slot] = (struct tally){ticket->key, ticket->terms, 0, UINT32_MAX, 0, false};
    return &tallies[slot];
}

static void add_ticket(struct tally *tally, const struct tf_ticket *ticket)
{
    tally->sum = (int32_t)((int64_t)tally->sum + ticket->share);
    tally->from = ticket->from > tally->from ? ticket->from : tally->from;
    tally->to = ticket->to < tally->to ? ticket->to : tally->to;
    tally->conflict |= ticket->terms != tally->terms || tally->from > tally->to;
}

static void answer_arrivals(struct meeting *meeting)
{
    const struct packet *packets = (const struct packet *)meeting->arrivals.data;
    size_t count = meeting->arrivals.size / sizeof *packets, slots = 2;
    while (slots < count + count / 4 + 1)
        slots *= 2;
    struct tally *tallies = tf_flush_alloc(meeting->plan->flush, slots, sizeof *tallies);
    for (size_t i = 0; tallies && i < count; i++)
        add_ticket(tally_of(tallies, slots - 1, &packets[i].ticket), &packets[i].ticket);
    for (size_t i = 0; tallies && i < count; i++) {
        const struct tally *tally = tally_of(tallies, slots - 1, &packets[i].ticket);
        uint64_t bit = 2 * (uint64_t)packets[i].ticket.ordinal + tally->conflict;
        if (tally->conflict || tally->sum == 0)
            tf_post(&meeting->outbox, (uint32_t)packets[i].from, &bit, sizeof bit);
    }
    free(tallies);
    meeting->tree->failed |= meeting->arrivals.failed;
    tf_bytes_free(&meeting->arrivals);
}

static void take_answer(void *context, const void *packet, size_t size)
{
    (void)size;
    struct meeting *meeting = context;
    uint64_t bit = *(const uint64_t *)packet;
    if (meeting->met && bit / 2 < meeting->plan->count)
        meeting->met[bit / 8] |= (uint8_t)(1U << bit % 8);
}

static uint64_t slice_size(const struct tf_flush *flush)
{
    uint64_t size = flush->request->live ? SLICE_SIZE : TICKETS_IN_ALL / flush->tree.ranks;
    return size > SLICE_SIZE ? SLICE_SIZE : size < MIN_SLICE_SIZE ? MIN_SLICE_SIZE : size;
}

uint8_t *tf_rendezvous(const struct tf_rendezvous *plan)
{
    struct tf_flush *flush = plan->flush;
    uint64_t size = slice_size(flush);
    struct meeting meeting = {.plan = plan,
                              .tree = &flush->tree,
                              .rounds = (plan->count + size - 1) / size,
                              .met = tf_flush_alloc(flush, plan->count / 4 + 1, 1),
                              .file = -1};
    tf_allreduce(&flush->tree, &meeting.rounds, sizeof meeting.rounds, tf_combine_max);
    if (plan->count && meeting.rounds > ROUNDS_WITHOUT_FILE)
        deal_into_file(&meeting);
    for (; meeting.round < meeting.rounds; meeting.round++) {
        if (plan->count && !post_from_file(&meeting))
            plan->each_ticket(plan->context, post_ticket, &meeting);
        tf_deliver(&flush->tree, &meeting.outbox, take_arrival, &meeting);
        answer_arrivals(&meeting);
        tf_deliver(&flush->tree, &meeting.outbox, take_answer, &meeting);
    }
    if (meeting.file >= 0)
        close(meeting.file);
    free(meeting.slices);
    return meeting.met;
}
