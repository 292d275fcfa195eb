#include "monitor/control/control.h"

#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/time.h>

#include "base/descriptors.h"
#include "monitor/control/actions.h"
#include "monitor/control/hang_timeout.h"
#include "monitor/control/protocol.h"
#include "monitor/control/reload.h"
#include "monitor/control/requests.h"
#include "monitor/control/rule_set.h"
#include "monitor/control/snapshot.h"
#include "monitor/control/subprocess.h"
#include "monitor/control/unpatch.h"
#include "monitor/monitor.h"
#include "monitor/progress/progress.h"
#include "process/self.h"
#include "record/claim.h"

/* The socket is polled. Otherwise the monitor thread would have to sleep on a descriptor, which the
 * program may close and reuse at any time. */
#define PERIOD_NS 100000000U

#define BACKLOG 16
#define REPLY_SIZE ((size_t)64 << 20)

static struct tf_descriptor listener;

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
    char *reply = (char *)area;
    send_all(connection, reply, tf_answer_request(request, reply, REPLY_SIZE), 0);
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
    tf_progress_watch_start(settings->hang_timeout_ns);
    if (settings->hang_timeout_ns)
        tf_hang_timeout_start();
    if (settings->control)
        open_listener();
    pthread_atfork(NULL, NULL, close_listener);
    return true;
}

uint64_t tf_control_task(void)
{
    tf_reload_if_requested();
    const struct tf_settings *settings = tf_settings();
    tf_progress_look();
    if (settings->control)
        serve();
    if (settings->control || settings->hang_timeout_ns)
        tf_snapshot_poll_request();
    if (settings->hang_timeout_ns)
        tf_hang_timeout_check();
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
