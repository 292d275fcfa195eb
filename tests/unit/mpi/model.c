#include "model.h"

#include <stdlib.h>

#include "mpi/tables/contention.h"
#include "mpi/tables/queues.h"
#include "mpi/tables/suspects.h"
#include "recorder.h"

struct tf_mpi_comm world = {.references = 1};
uint64_t steps;

static struct receive *unmatched;
static uint64_t sent[PEERS][TAGS];
static const struct tf_region *region;

/* MPICH's handles are too small for an address. */
static struct receive *by_handle[1 << 18];
static uintptr_t handles;

// NOLINTBEGIN(bugprone-reserved-identifier): the compiler calls it
void __sanitizer_cov_trace_pc(void);
void __sanitizer_cov_trace_pc(void)
{
    steps++;
}
// NOLINTEND(bugprone-reserved-identifier)

/* What the tables need of the rest of the layer. */

struct tf_mpi_function tf_mpi_functions[TF_MPI_N];
const struct tf_mpi_description tf_mpi_descriptions[TF_MPI_N];
#ifdef OPEN_MPI
struct tf_mpi_objects tf_mpi_objects;
#endif

bool tf_mpi_library_fits(void)
{
    return true;
}

static int do_nothing(void)
{
    return MPI_SUCCESS;
}

tf_code *tf_mpi_find(const char *symbol)
{
    (void)symbol;
    return (tf_code *)do_nothing;
}

enum tf_mpi_failure tf_mpi_classify(int error)
{
    (void)error;
    abort();
}

void tf_mpi_release_comm(struct tf_mpi_comm *comm)
{
    comm->references--;
}

void tf_mpi_stop_numbering(struct tf_mpi_comm *comm, enum tf_mpi_kind kind)
{
    comm->unnumbered |= (uint16_t)(1U << kind);
}

bool tf_mpi_define_comm(struct tf_thread_state *state, struct tf_mpi_comm *comm,
                        enum tf_stream stream, unsigned band)
{
    (void)state, (void)comm, (void)stream, (void)band;
    return true;
}

static MPI_Status status_of(const struct receive *receive)
{
    MPI_Status status = {.MPI_SOURCE = receive->peer, .MPI_TAG = receive->tag};
#ifdef OPEN_MPI
    status._ucount = receive->ordinal;
    status._cancelled = receive->is_cancelled;
#else
    status.count_lo = (int)receive->ordinal;
    status.count_hi_and_cancelled = receive->is_cancelled;
#endif
    return status;
}

static int get_status(MPI_Request handle, int *done, MPI_Status *status)
{
    const struct receive *receive = by_handle[(uintptr_t)handle];
    if (receive->completed || tf_mpi.threaded)
        abort();
    *done = (receive->ordinal || receive->is_cancelled) && !receive->is_slow;
    *status = status_of(receive);
    return MPI_SUCCESS;
}

void start_model(bool threaded)
{
    static struct tf_mpi_section section;
    static const struct tf_mpi_group group = {PEERS, 1, {{0, 0, 1}}};
    start_recorder(32 << 20, "duration");
    region = define_region("MPI", TF_CLASS_MPI_P2P);
    world.group = world.peers = &group;
    tf_mpi.image = (char *)tf_image();
    tf_mpi.section = &section;
    tf_mpi.threaded = threaded;
    tf_mpi_functions[TF_MPI_Request_get_status].real = (tf_code *)get_status;
    if (!tf_mpi_requests_start() || !tf_mpi_queues_start() ||
        !tf_mpi_channels_start(&section, PEERS, tf_mpi_channel_bits(PEERS)))
        abort();
}

static struct tf_mpi_call begin_call(void)
{
    enter_after(10, region);
    tf_fake_ticks += 10;
    struct tf_mpi_call call = {.state = tf_hook_begin(1)};
    tf_tick(call.state);
    return call;
}

static void end_call(const struct tf_mpi_call *call)
{
    tf_leave_finish(call->state, NULL, 0);
    tf_hook_end(call->state);
}

static void add_unmatched(struct receive *receive, int peer, int tag)
{
    struct receive **link = &unmatched;
    while (*link)
        link = &(*link)->next_unmatched;
    *receive = (struct receive){.peer = peer, .tag = tag};
    *link = receive;
}

static struct tf_mpi_request draft_of(const struct receive *receive, uint16_t flags)
{
    return (struct tf_mpi_request){.comm = &world,
                                   .bytes = receive->ordinal,
                                   .peer = receive->peer,
                                   .tag = receive->tag,
                                   .world_rank = (uint32_t)receive->peer,
                                   .flags = flags,
                                   .kind = TF_KIND_RECEIVE};
}

void post(struct receive *receive, int peer, int tag)
{
    add_unmatched(receive, peer, tag);
    struct tf_mpi_call call = begin_call();
    struct tf_mpi_request draft = draft_of(receive, TF_ENDPOINT_REQUEST);
    by_handle[++handles] = receive;
    receive->request = tf_mpi_insert_request(tf_mpi_post_receive(&call, &draft), handles);
    end_call(&call);
}

struct receive *deliver(int peer, int tag)
{
    if (peer < 0 || peer >= PEERS || tag < 0 || tag >= TAGS)
        abort();
    struct receive **link = &unmatched;
    while (*link && !tf_mpi_may_match((*link)->peer, (*link)->tag, peer, tag))
        link = &(*link)->next_unmatched;
    struct receive *receive = *link;
    if (receive) {
        *link = receive->next_unmatched;
        receive->peer = peer;
        receive->tag = tag;
        receive->ordinal = ++sent[peer][tag];
    }
    return receive;
}

void receive_now(struct receive *receive, int peer, int tag)
{
    add_unmatched(receive, peer, tag);
    while (deliver(peer, tag) != receive) {
    }
    struct tf_mpi_call call = begin_call();
    struct tf_mpi_request draft = draft_of(receive, 0);
    receive->completed = tf_fake_ticks;
    if (tf_mpi_receives.unsettled && tf_mpi_must_queue(&world, peer, tag)) {
        tf_mpi_complete_receive(&call, tf_mpi_post_receive(&call, &draft));
        tf_mpi_drain_receives(&call, true);
    } else {
        tf_mpi_number_request(&draft, TF_KIND_RECEIVE);
        tf_mpi_note_post(&call, &draft, tf_mpi_band(&call, &draft));
        tf_mpi_note_completion(&call, &draft);
        tf_mpi_write_endpoint(&call, &draft);
    }
    end_call(&call);
}

void cancel(struct receive *receive)
{
    tf_mpi_note_cancel(receive->request);
    if (receive->ordinal || receive->is_cancelled)
        return;
    struct receive **link = &unmatched;
    while (*link != receive)
        link = &(*link)->next_unmatched;
    *link = receive->next_unmatched;
    receive->is_cancelled = true;
}

void complete(struct receive *const *receives, unsigned count)
{
    struct tf_mpi_call call = begin_call();
    for (unsigned i = 0; i < count; i++) {
        struct receive *receive = receives[i];
        MPI_Status status = status_of(receive);
        receive->completed = tf_fake_ticks;
        receive->is_freed = !receive->ordinal && !receive->is_cancelled;
        struct tf_mpi_request *request =
            tf_mpi_find_request(receive->request->handle, 0, UINT64_MAX);
        tf_mpi_remove_request(request);
        tf_mpi_note_status(request, receive->is_freed ? NULL : &status);
        tf_mpi_complete_receive(&call, request);
    }
    tf_mpi_drain_receives(&call, true);
    end_call(&call);
}
