#include "monitor/control/control.h"

#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/time.h>

#include "base/descriptors.h"
#include "buffer/tables.h"
#include "monitor/control/actions.h"
#include "monitor/control/protocol.h"
#include "monitor/control/reload.h"
#include "monitor/control/rule_set.h"
#include "monitor/control/snapshot.h"
#include "monitor/control/subprocess.h"
#include "monitor/control/unpatch.h"
#include "monitor/monitor.h"
#include "output/directory.h"
#include "output/save.h"
#include "patch/patch.h"
#include "process/self.h"
#include "record/claim.h"
#include "record/core/location.h"
#include "record/core/threads.h"
#include "record/selective/detail.h"
#include "settings/value.h"

/* The socket is polled. Otherwise the monitor thread would have to sleep on a descriptor, which the
 * program may close and reuse at any time. */
#define PERIOD_NS 100000000U

#define HOLD_TIMEOUT_NS 200000000U
#define MAX_CALLS_SHOWN 1000U
#define BACKLOG 16
#define REPLY_SIZE ((size_t)64 << 20)

static struct tf_descriptor listener;
static struct tf_strbuf reply;

static void add_text(const char *text)
{
    tf_strbuf_add(&reply, "\t");
    for (; text && *text; text++)
        tf_strbuf_add(&reply, *text == '\\'   ? "\\\\"
                              : *text == '\t' ? "\\t"
                              : *text == '\n' ? "\\n"
                                              : (char[]){*text, '\0'});
}

static void text_line(const char *name, const char *text)
{
    tf_strbuf_add(&reply, name);
    add_text(text);
    tf_strbuf_add(&reply, "\n");
}

static void number_line(const char *name, uint64_t number)
{
    tf_strbuf_printf(&reply, "%s\t%lu\n", name, number);
}

__attribute__((no_sanitize("thread"))) static void add_totals(void)
{
    const struct tf_header *header = tf_buffer.header;
    uint64_t calls = 0, threads = 0, throttled = 0;
    TF_FOR_EACH (struct tf_thread, thread, header->threads) {
        threads += thread->kind == TF_THREAD_PROGRAM && !thread->ended_time;
        TF_FOR_EACH (struct tf_path, path, thread->paths)
            calls += thread->kind == TF_THREAD_PROGRAM ? path->calls : 0;
    }
    TF_FOR_EACH (struct tf_region, region, header->regions)
        throttled += (region->flags & TF_REGION_THROTTLED) != 0;
    uint64_t bins = header->bins_used - (tf_buffer.free_head ? tf_buffer.free_count : 0);
    number_line("threads", threads);
    number_line("calls", calls);
    number_line("throttled", throttled);
    number_line("used", header->tables_used + bins * header->bin_size);
    number_line("budget", header->budget);
    number_line("reductions", header->step_count);
    number_line("resolution",
                header->cut.band ? tf_ticks_to_ns(UINT64_C(1) << header->cut.band) : 0);
}

static void describe_status(void)
{
    const struct tf_header *header = tf_buffer.header;
    text_line("program", tf_at(header->program));
    text_line("output", tf_output_path());
    text_line("config", tf_reload_path());
    number_line("rules", tf_rule_set_rule_count());
    number_line("rank", TF_LOAD(header->rank));
    number_line("ranks", TF_LOAD(header->ranks));
    number_line("time", tf_monotonic_ns() - header->clock.start.monotonic_ns);
    text_line("level", tf_detail_name(TF_LOAD(tf_process.detail)));
    text_line("functions", tf_detail_name(TF_LOAD(tf_detail_caps[TF_CLASS_FUNCTION])));
    text_line("mpi", tf_detail_name(TF_LOAD(tf_detail_caps[TF_CLASS_MPI_P2P])));
    text_line("openmp", tf_detail_name(TF_LOAD(tf_detail_caps[TF_CLASS_OPENMP])));
    number_line("unpatched", tf_patch_is_off() && (TF_LOAD(header->hooks) >> TF_HOOK_XRAY & 1));
    number_line("pcontrol", TF_LOAD(tf_process.pauses));
    number_line("paused", tf_actions_are_paused());
    number_line("full", tf_buffer_is_full());
    add_totals();
}

static void describe_call(const struct tf_frame *frame, uint64_t now)
{
    const struct tf_region *region = tf_at(frame->path->region);
    const struct tf_module *module = tf_at(TF_ACQUIRE(region->module));
    tf_strbuf_printf(&reply, "call\t%lu",
                     now > frame->start ? tf_ticks_to_ns(now - frame->start) : 0);
    add_text(tf_at(region->name));
    if (!region->name) {
        char id[2 * sizeof module->build_id + 1] = "";
        for (unsigned i = 0; module && i < 2U * module->build_id_size; i++)
            id[i] = "0123456789abcdef"[module->build_id[i / 2] >> (i % 2 ? 0 : 4) & 15];
        add_text(module ? tf_at(module->path) : "");
        add_text(id);
        tf_strbuf_printf(&reply, "\t%lu", region->address - (module ? module->bias : 0));
    }
    tf_strbuf_add(&reply, "\n");
}

static void describe_stacks(void)
{
    tf_locations_read_names();
    tf_threads_hold(HOLD_TIMEOUT_NS);
    uint64_t now = tf_time_after_events();
    TF_FOR_EACH (struct tf_thread, thread, tf_buffer.header->threads) {
        if (thread->kind != TF_THREAD_PROGRAM || TF_LOAD(thread->ended_time))
            continue;
        char name[sizeof thread->name + 1] = "";
        memcpy(name, thread->name, sizeof thread->name);
        tf_strbuf_printf(&reply, "thread\t%u\t%u", thread->index, thread->tid);
        add_text(name);
        text_line("", tf_detail_name(tf_detail_of(tf_state_of(thread))));
        if (tf_thread_idle_since(tf_state_of(thread)))
            continue;
        unsigned depth = 0;
        for (const struct tf_frame *frame = thread->top; frame->parent; frame = frame->parent)
            if (depth++ < MAX_CALLS_SHOWN)
                describe_call(frame, now);
        if (depth > MAX_CALLS_SHOWN)
            number_line("more", depth - MAX_CALLS_SHOWN);
    }
    tf_threads_release();
}

/* Returns null, or why it has failed. */
static const char *reload(void)
{
    static char reason[1024];
    /* Without a config file this thread may not call libc, not even to format the reason. */
    if (!tf_reload_path()[0])
        return "it was started without TRACEFIT_CONFIG";
    if (!tf_reload((struct tf_error){reason, sizeof reason}))
        return reason;
    __atomic_fetch_add(&tf_resumes, 1, __ATOMIC_RELEASE);
    return NULL;
}

static void handle(const char *request)
{
    const char *reason = NULL;
    int error = 0;
    enum tf_detail level;
    if (strcmp(request, "status") == 0 || strcmp(request, "claim") == 0) {
        error = request[0] == 'c' ? tf_snapshot_claim() : 0;
        describe_status();
    } else if (strcmp(request, "backtrace") == 0) {
        describe_stacks();
    } else if (tf_starts_with(request, "snapshot ")) {
        error = tf_snapshot_save(request + strlen("snapshot "));
    } else if (tf_starts_with(request, "level ") &&
               tf_parse_level(request + strlen("level "), &level)) {
        tf_detail_set_base(level);
        tf_unpatch_if_off();
    } else if (strcmp(request, "reload") == 0) {
        reason = reload();
    } else if (strcmp(request, "resume") == 0) {
        __atomic_fetch_add(&tf_resumes, 1, __ATOMIC_RELEASE);
    } else {
        reason = "it does not know this request";
    }
    if (reason)
        text_line("error", reason);
    else if (error)
        number_line("errno", (uint64_t)error);
    else
        tf_strbuf_add(&reply, "ok\n");
}

static void close_listener(void)
{
    tf_descriptor_close(&listener);
}

static void open_listener(void)
{
    tf_descriptor_hold(
        &listener, TF_SYSCALL(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    struct sockaddr_un address;
    socklen_t size = tf_control_address((uint64_t)TF_SYSCALL(SYS_getpid), &address);
    if (tf_descriptor_is_open(&listener) &&
        (TF_SYSCALL(SYS_bind, listener.number, &address, size) != 0 ||
         TF_SYSCALL(SYS_listen, listener.number, BACKLOG) != 0))
        close_listener();
}

static bool is_owner(int connection)
{
    struct ucred peer = {0, (uid_t)-1, 0};
    socklen_t size = sizeof peer;
    return TF_SYSCALL(SYS_getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           peer.uid == TF_SYSCALL(SYS_geteuid);
}

static void send_all(int connection, const char *bytes, size_t size, int flags)
{
    while (size) {
        long sent = TF_SYSCALL(SYS_sendto, connection, bytes, size, MSG_NOSIGNAL | flags);
        if (sent <= 0)
            return;
        bytes += sent;
        size -= (size_t)sent;
    }
}

static void serve_connection(int connection)
{
    /* A client that stalls must not keep the monitor thread from its other work. */
    struct timeval timeout = {1, 0};
    TF_SYSCALL(SYS_setsockopt, connection, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    TF_SYSCALL(SYS_setsockopt, connection, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    char request[TF_REQUEST_SIZE] = "";
    /* The tool sends its line in one piece. */
    long size = TF_SYSCALL(SYS_recvfrom, connection, request, sizeof request);
    char *end = size > 0 ? memchr(request, '\n', (size_t)size) : NULL;
    if (!end)
        return;
    *end = '\0';
    long area = TF_SYSCALL(SYS_mmap, 0, REPLY_SIZE, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (area < 0)
        return;
    reply = tf_strbuf_in((char *)area, REPLY_SIZE);
    handle(request);
    send_all(connection, reply.bytes, reply.length, 0);
    TF_SYSCALL(SYS_munmap, area, REPLY_SIZE);
}

/* accept reserves the lowest free descriptor for a moment even if nobody is there, and a program
 * may count on getting that number. */
static bool has_connection(void)
{
    struct pollfd wanted = {listener.number, POLLIN, 0};
    struct timespec no_time = {0, 0};
    return TF_SYSCALL(SYS_ppoll, &wanted, 1, &no_time) > 0 && (wanted.revents & POLLIN);
}

/* If the program has closed the socket, this opens another. */
static void serve(void)
{
    static const char refusal[] = "error\tonly its owner may control it\n";
    static unsigned failures;
    static struct tf_descriptor connection;
    if (!tf_descriptor_is_open(&listener)) {
        /* Where it cannot be had at all, try less and less often. */
        if (!(failures & (failures - 1)))
            open_listener();
        failures = tf_descriptor_is_open(&listener) ? 0 : failures + 1;
    }
    for (unsigned i = 0; i < BACKLOG && has_connection() && tf_descriptor_is_open(&listener); i++) {
        tf_descriptor_hold(&connection,
                           TF_SYSCALL(SYS_accept4, listener.number, 0, 0, SOCK_CLOEXEC));
        if (!tf_descriptor_is_open(&connection))
            return;
        if (is_owner(connection.number))
            serve_connection(connection.number);
        else
            send_all(connection.number, refusal, sizeof refusal - 1, MSG_DONTWAIT);
        /* A child of fork may have a copy. */
        TF_SYSCALL(SYS_shutdown, connection.number, SHUT_RDWR);
        tf_descriptor_close(&connection);
    }
}

bool tf_control_start(const struct tf_settings *settings)
{
    tf_subprocess_prepare();
    tf_reload_start();
    tf_unpatch_if_off();
    /* So that the trace has the first detail level even if no event comes before the next. */
    struct tf_thread_state *state = tf_claim(TF_FRAME_ADDRESS(), false);
    if (state)
        tf_release(state);
    if (settings->control)
        open_listener();
    pthread_atfork(NULL, NULL, close_listener);
    return true;
}

uint64_t tf_control_task(void)
{
    tf_reload_if_requested();
    if (tf_settings()->control) {
        serve();
        tf_snapshot_poll_request();
    }
    uint64_t delay = tf_unpatch_step();
    return MIN(delay, PERIOD_NS) | TF_OR_AT_WAKEUP;
}

void tf_control_finish(void)
{
    close_listener();
    tf_snapshot_close();
    tf_actions_finish();
    tf_rule_set_report_unmatched();
}
