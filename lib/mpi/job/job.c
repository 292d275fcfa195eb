#include "mpi/job/job.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "mpi/job/clocks.h"
#include "mpi/job/pending.h"
#include "mpi/job/transport.h"
#include "mpi/tables/queues.h"
#include "mpi/tables/suspects.h"
#include "process/warnings.h"
#include "runtime/crash/dump.h"
#include "runtime/finish.h"
#include "runtime/job.h"
#include "runtime/start.h"

static MPI_Comm ours; /* the ranks that have the layer */
static bool all_record;

/* At the end, and in a child of fork, which has no tables. */
static void stop_following(void)
{
    tf_mpi.section = NULL;
}

/* MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, the oldest last. So this runs
 * after the program's own callbacks, which may communicate, and while MPI still works. */
static int finish(MPI_Comm self, int key, void *value, void *context)
{
    (void)self, (void)key, (void)value, (void)context;
    int saved = errno;
    tf_mpi_warn_of_bypasses();
    stop_following();
    tf_mpi_open(tf_mpi_functions[TF_MPI_Finalize].region, TF_OPEN_FINALIZE);
    if (all_record)
        TF_MPI_RUN(Ibarrier, ours);
    tf_mpi_close_call();
    if (all_record && !tf_mpi_is_broken()) {
        tf_mpi_count_pending();
        tf_mpi_clocks_measure(tf_image()->clock.offsets, 1);
    }
    if (tf_mpi_is_broken()) {
        tf_dump_final("cannot write its trace together with ranks that have failed",
                      TF_CAUSE_FINALIZE, TF_NO_STATUS);
    } else if (all_record) {
        struct tf_transport transport = tf_mpi_transport();
        tf_finish(&transport);
    } else {
        tf_dump_final("cannot write its trace together with ranks that do not record",
                      TF_CAUSE_FINALIZE, TF_NO_STATUS);
    }
    tf_mpi_free_own_comms();
    errno = saved;
    return MPI_SUCCESS;
}

static int copy_nothing(MPI_Comm comm, int key, void *context, void *value, void *copy, int *copied)
{
    (void)comm, (void)key, (void)context, (void)value, (void)copy;
    *copied = 0;
    return MPI_SUCCESS;
}

static void show_tables(struct tf_waiting_table *table)
{
    table->handle_mask = UINT64_MAX >> (64 - 8 * sizeof(MPI_Comm));
    table->any_source = MPI_ANY_SOURCE;
    table->any_tag = MPI_ANY_TAG;
    table->proc_null = MPI_PROC_NULL;
    table->is_threaded = tf_mpi.threaded;
    table->request_slots = tf_mpi_requests.mask + 1;
    table->requests = tf_mpi_ref_of(tf_mpi_requests.chains);
    tf_mpi_comms_show(table);
}

static void follow_messages(struct tf_header *header, unsigned channel_bits)
{
    tf_mpi.image = (char *)header;
    struct tf_mpi_section *section = tf_mpi.section = tf_mpi_alloc(sizeof *section);
    if (!section || !tf_mpi_comms_start() || !tf_mpi_requests_start() || !tf_mpi_queues_start() ||
        !tf_mpi_channels_start(section, header->ranks, channel_bits)) {
        stop_following();
        tf_warn("there are no MPI messages in the trace: the tables were full before MPI_Init");
        return;
    }
    int level = MPI_THREAD_SINGLE;
    PMPI(Query_thread)(&level);
    tf_mpi.threaded = level == MPI_THREAD_MULTIPLE;
    if (tf_mpi_waiting_table())
        show_tables(tf_mpi_waiting_table());
    pthread_atfork(NULL, NULL, stop_following);
    TF_RELEASE(header->sections[TF_SECTION_MPI], tf_mpi_ref_of(section));
}

/* Settings may differ between ranks. But that is mostly the doing of a launcher which did not pass
 * the variables to other nodes, and is better learnt before the run than after it. */
static void compare_settings(bool warns)
{
    const struct tf_settings *own = tf_settings();
    const struct {
        const char *name;
        uint64_t value;
    } settings[] = {{"BUFFER_SIZE", own->buffer_size},
                    {"OVERHEAD", (uint64_t)(own->overhead * 1e6)},
                    {"REDUCE", tf_hash_text(TF_HASH_SEED, own->policy_text)},
                    {"SAMPLE_PERIOD", own->sample_period_ns},
                    {"LEVEL", own->level},
                    {"LEVEL_MPI", own->level_mpi},
                    {"FILTER", !own->filter[0]},
                    {"PERSIST", !own->persist[0]},
                    {"CONFIG", !own->config[0]}};
    enum { COUNT = sizeof settings / sizeof *settings };
    int64_t least[COUNT][2]; /* of each value and its complement: the minimum and the maximum */
    for (size_t i = 0; i < COUNT; i++) {
        least[i][0] = (int64_t)settings[i].value;
        least[i][1] = ~least[i][0];
    }
    TF_MPI_RUN(Iallreduce, MPI_IN_PLACE, least, 2 * COUNT, MPI_INT64_T, MPI_MIN, ours);
    for (size_t i = 0; warns && !tf_mpi_is_broken() && i < COUNT; i++)
        if (least[i][0] != ~least[i][1])
            tf_warn("TRACEFIT_%s is not the same on all ranks. If it should be: Open MPI passes a "
                    "variable to other nodes only with 'mpirun -x TRACEFIT_%s'",
                    settings[i].name, settings[i].name);
}

static void warn_of_untraced_rank(unsigned rank, bool has_layer)
{
    char text[256];
    snprintf(text, sizeof text,
             "rank %u %s, so the others will leave images for 'tracefit recover'%s", rank,
             has_layer ? "does not record" : "runs without tracefit's MPI layer",
             has_layer ? "" : "; to trace it, put 'tracefit run' before its program");
    tf_warn("%s", text);
    if (tf_image()->rank)
        tf_say("%s", text);
}

/* These are the first messages between two ranks and are received before either leaves MPI_Init,
 * so the program cannot meet them. An error counts as "no", and must not keep others waiting. */
static void send_vote(int rank, bool yes)
{
    MPI_Request request;
    if (PMPI(Isend)(&yes, 1, MPI_BYTE, rank, 0, MPI_COMM_WORLD, &request) == MPI_SUCCESS)
        PMPI(Wait)(&request, MPI_STATUS_IGNORE);
}

static bool receive_vote(int rank)
{
    bool yes = false;
    return PMPI(Recv)(&yes, 1, MPI_BYTE, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE) ==
               MPI_SUCCESS &&
           yes;
}

/* Each rank looks up only its neighbours in a binary tree, and votes with those that have the
 * layer. A rank without it cuts the tree. Every piece then has a rank that borders on the cut, and
 * votes "no". */
static bool all_have_layer(int rank, int ranks)
{
    bool all = true, present[2] = {false, false};
    for (int i = 0, child = 2 * rank + 1; i < 2 && child < ranks; i++, child++) {
        present[i] = tf_mpi_rank_has_layer(child);
        all &= present[i] && receive_vote(child);
    }
    int parent = (rank - 1) / 2;
    if (rank && tf_mpi_rank_has_layer(parent)) {
        send_vote(parent, all);
        all = receive_vote(parent);
    } else if (rank) {
        all = false;
    }
    for (int i = 0; i < 2; i++)
        if (present[i])
            send_vote(2 * rank + 1 + i, all);
    return all;
}

static MPI_Comm copy_world(void)
{
    MPI_Comm copy;
    MPI_Request request;
    int posted = PMPI(Comm_idup)(MPI_COMM_WORLD, &copy, &request);
    return tf_mpi_await_all_ranks(posted, &request) ? copy : MPI_COMM_NULL;
}

/* MPI_Comm_create_group involves its members only. */
static MPI_Comm comm_of(const int *ranks, int count)
{
    MPI_Group world, group;
    MPI_Comm made;
    PMPI(Comm_group)(MPI_COMM_WORLD, &world);
    PMPI(Group_incl)(world, count, ranks, &group);
    int result = PMPI(Comm_create_group)(MPI_COMM_WORLD, group, 0, &made);
    PMPI(Group_free)(&group);
    PMPI(Group_free)(&world);
    return result == MPI_SUCCESS ? made : MPI_COMM_NULL;
}

/* A communicator of the ranks that have the layer, in their order. `first_absent` is the lowest
 * that is none of them, or `ranks`. */
static MPI_Comm find_members(int rank, int ranks, int *first_absent)
{
    *first_absent = ranks;
    if (ranks == 1 || !tf_mpi_discovery_works() || all_have_layer(rank, ranks))
        return copy_world();

    int *present = calloc((size_t)ranks, sizeof *present), count = 0;
    if (!present)
        return MPI_COMM_NULL;
    for (int other = 0; other < ranks; other++)
        if (tf_mpi_rank_has_layer(other))
            present[count++] = other;
        else if (other < *first_absent)
            *first_absent = other;
    /* If all have the layer, the vote failed since a rank died, and some may have got "yes". */
    MPI_Comm made = count == ranks ? copy_world() : comm_of(present, count);
    free(present);
    return made;
}

/* Agrees with the other ranks on who records, on the job's identity, which the first of those
 * chooses, and on the channels' size. False if a rank failed before this one knew the identity. */
static bool join(void)
{
    uint32_t rank = tf_mpi_rank(MPI_COMM_WORLD), ranks = tf_mpi_size(MPI_COMM_WORLD);
    int first_absent;
    tf_mpi_adopt_comm(ours = find_members((int)rank, (int)ranks, &first_absent));
    if (tf_mpi_is_broken())
        return false;
    struct tf_transport members = tf_mpi_transport();

    struct tf_header *header = tf_image();
    struct {
        int64_t leader, first_untraced, channel_bits;
    } least = {header ? members.rank : members.ranks, header ? first_absent : (int)rank,
               header ? tf_mpi_channel_bits(ranks) : INT64_MAX};
    /* An untraced rank may have taken part in the copying with an MPI_Comm_dup of its own. */
    MPI_Request request;
    if (!tf_mpi_await_all_ranks(
            PMPI(Iallreduce)(MPI_IN_PLACE, &least, 3, MPI_INT64_T, MPI_MIN, ours, &request),
            &request))
        return false;
    all_record = least.first_untraced == ranks;

    static struct tf_job_identity job;
    if (least.leader == members.rank)
        tf_job_lead(&job);
    if (least.leader < members.ranks)
        TF_MPI_RUN(Ibcast, &job, sizeof job, MPI_BYTE, (int)least.leader, ours);
    if (tf_mpi_is_broken() && least.leader != members.rank)
        return false;
    if (header) {
        tf_job_join(&job, rank, ranks);
        follow_messages(header, (unsigned)least.channel_bits);
        tf_mpi_warn_of_bypasses();
    }
    if (!all_record && least.leader == members.rank)
        warn_of_untraced_rank((unsigned)least.first_untraced, least.first_untraced != first_absent);
    if (all_record)
        compare_settings(rank == 0);
    static struct tf_clock unused;
    tf_mpi_clocks_start(ours, header ? &header->clock : &unused);

    int key;
    PMPI(Comm_create_keyval)(copy_nothing, finish, &key, NULL);
    PMPI(Comm_set_attr)(MPI_COMM_SELF, key, NULL);
    PMPI(Comm_free_keyval)(&key);
    return true;
}

void tf_mpi_initialized(int result)
{
    static bool joined;
    if (result != MPI_SUCCESS || joined)
        return;
    joined = true;
    int saved = errno;
    /* A program that survives the loss of a rank has had no chance yet to set its error handler. */
    MPI_Errhandler handler;
    bool swaps = TF_MPI_HANDLER_RESTORES && tf_mpi_tolerates_faults();
    PMPI(Comm_get_errhandler)(MPI_COMM_WORLD, &handler);
    if (swaps)
        PMPI(Comm_set_errhandler)(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (!join())
        tf_job_refuse("MPI messages are not traced, and each rank is on its own: a rank failed "
                      "during MPI_Init");
    if (swaps)
        PMPI(Comm_set_errhandler)(MPI_COMM_WORLD, handler);
    PMPI(Errhandler_free)(&handler);
    errno = saved;
}
