/* Random messages and collectives, of which some bypass the layer or fail. The second argument is
 * the seed. Every rank draws the same plan, and checks by the payload that a step received what the
 * same step sent. Rank 0 prints the steps that must have their arrow or collective. */
#include "bypass.h"

#define COMMS 3
#define TAGS 3
#define MAX_RANKS 4
#define MAX_COUNT 200

/* Of a channel or a communicator. Where both ends hide, only the sizes can tell. */
enum fate { SOUND, HIDES_SENDS, HIDES_RECEIVES, HIDES_BOTH, FAILS, FATE_N };

void fail_next_call(void);

static struct line {
    enum fate fate;
    int steps;
} channels[COMMS][TAGS][MAX_RANKS][MAX_RANKS], collectives[COMMS];

static MPI_Comm comms[COMMS];
static uint64_t seed;
static int out[MAX_COUNT], in[MAX_COUNT];

static enum fate draw_fate(void)
{
    enum fate fate = draw(&seed, 2) ? SOUND : (enum fate)draw(&seed, FATE_N);
    /* In a job that is cut off, a bypassing receive looks like a message in flight. */
    return fate == HIDES_RECEIVES && getenv("ABORT") ? HIDES_BOTH : fate;
}

static int strikes(struct line *line)
{
    int chance = draw(&seed, 8) == 0;
    return line->fate != SOUND && (line->steps++ < 2 || chance);
}

static void send_somehow(int way, int count, int to, int tag, MPI_Comm comm, int hidden)
{
    MPI_Request request;
    if (way == 0) {
        CALL(Send, hidden)(out, count, MPI_INT, to, tag, comm);
    } else if (way == 1) {
        CALL(Isend, hidden)(out, count, MPI_INT, to, tag, comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (way == 2) {
        CALL(Sendrecv, hidden)(out, count, MPI_INT, to, tag, in, 0, MPI_INT, MPI_PROC_NULL, 0, comm,
                               MPI_STATUS_IGNORE);
    } else {
        MPI_Send_init(out, count, MPI_INT, to, tag, comm, &request);
        CALL(Start, hidden)(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Request_free(&request);
    }
}

static void receive_somehow(int way, int from, int tag, MPI_Comm comm, int hidden)
{
    MPI_Request request;
    MPI_Message message;
    if (way < 2) {
        CALL(Recv, hidden)(in, MAX_COUNT, MPI_INT, from, way ? MPI_ANY_TAG : tag, comm,
                           MPI_STATUS_IGNORE);
    } else if (way < 4) {
        CALL(Irecv, hidden)(in, MAX_COUNT, MPI_INT, from, way == 2 ? MPI_ANY_TAG : tag, comm,
                            &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        CALL(Mprobe, hidden)(from, tag, comm, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(in, MAX_COUNT, MPI_INT, &message, MPI_STATUS_IGNORE);
    }
    EXPECT(in[0] == step);
}

static int message(void)
{
    int index = draw(&seed, COMMS), tag = draw(&seed, TAGS), from = draw(&seed, ranks);
    int to = (from + 1 + draw(&seed, ranks - 1)) % ranks;
    struct line *line = &channels[index][tag][from][to];
    int struck = strikes(line), at_sender = draw(&seed, 2), refused = draw(&seed, 10) == 0;
    int sending = draw(&seed, 4), receiving = draw(&seed, 5);
    int count = line->fate == HIDES_BOTH ? 1 + line->steps % MAX_COUNT : 1;
    if (line->fate != HIDES_BOTH)
        at_sender = line->fate != HIDES_RECEIVES;
    if (refused && (rank == from || rank == to))
        EXPECT(MPI_Send(out, -1, MPI_INT, to, tag, comms[index]) != MPI_SUCCESS);
    if (rank == from && struck && line->fate == FAILS) {
        fail_next_call();
        send_somehow(0, count, to, tag, comms[index], 0);
    } else if (rank == from) {
        send_somehow(sending, count, to, tag, comms[index], struck && at_sender);
    } else if (rank == to) {
        receive_somehow(receiving, from, tag, comms[index], struck && !at_sender);
    }
    return line->fate == SOUND;
}

static int collective(void)
{
    int index = draw(&seed, COMMS), way = draw(&seed, 3), root = draw(&seed, ranks);
    struct line *line = &collectives[index];
    int struck = strikes(line), victim = draw(&seed, ranks);
    int varies = line->fate == HIDES_BOTH || getenv("ABORT");
    int count = varies ? 1 + line->steps % MAX_COUNT : 1;
    if (line->fate == FAILS) {
        if (struck && rank == victim)
            fail_next_call();
        MPI_Bcast(out, 1, MPI_INT, root, comms[index]);
        return !struck;
    }
    int hidden = struck && rank == (line->fate == HIDES_BOTH ? victim : index);
    if (varies || way == 0)
        CALL(Allreduce, hidden)(MPI_IN_PLACE, out, count, MPI_INT, MPI_MIN, comms[index]);
    else if (way == 1)
        CALL(Bcast, hidden)(out, 1, MPI_INT, root, comms[index]);
    else
        CALL(Barrier, hidden)(comms[index]);
    EXPECT(out[0] == step);
    return line->fate == SOUND;
}

/* With $FILLER, each step is followed by so many messages that only fill the buffer. */
static void random_steps(void)
{
    const char *filler = getenv("FILLER");
    seed = (uint64_t)amount;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    comms[0] = WORLD;
    MPI_Comm_dup(WORLD, &comms[1]);
    MPI_Comm_split(comms[1], 0, 0, &comms[2]);
    for (int index = 0; index < COMMS; index++) {
        collectives[index].fate = draw_fate();
        for (int i = 0; i < TAGS * ranks * ranks; i++)
            channels[index][i % TAGS][i / TAGS % ranks][i / TAGS / ranks].fate = draw_fate();
    }
    while (step < 1500) {
        out[0] = step;
        begin_step();
        if ((draw(&seed, 12) ? message() : collective()) && rank == 0)
            printf("%d\n", step);
        end_step();
        for (long i = filler ? strtol(filler, NULL, 10) : 0; i > 0; i--)
            MPI_Sendrecv_replace(in, 1, MPI_INT, rank, 30, rank, 30, WORLD, MPI_STATUS_IGNORE);
    }
    fflush(stdout);
    abort_if_asked();
}

int main(int argc, char **argv)
{
    return run_case(argc, argv, (struct test_case[]){{"random", random_steps, 0}, {0}});
}
