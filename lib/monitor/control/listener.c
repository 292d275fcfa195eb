#include "monitor/control/listener.h"

#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "base/descriptors.h"
#include "base/system.h"
#include "monitor/control/protocol.h"
#include "monitor/control/requests.h"

#define BACKLOG 16
#define REPLY_SIZE ((size_t)64 << 20)

static struct tf_descriptor listener;

void tf_listener_open(void)
{
    tf_descriptor_hold(
        &listener, TF_SYSCALL(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    struct sockaddr_un address;
    socklen_t size = tf_control_address((uint64_t)TF_SYSCALL(SYS_getpid), &address);
    if (tf_descriptor_is_open(&listener) &&
        (TF_SYSCALL(SYS_bind, listener.number, &address, size) != 0 ||
         TF_SYSCALL(SYS_listen, listener.number, BACKLOG) != 0))
        tf_listener_close();
}

void tf_listener_close(void)
{
    tf_descriptor_close(&listener);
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
        long sent = TF_SYSCALL(SYS_sendto, connection, bytes, size, MSG_NOSIGNAL | flags, 0, 0);
        if (sent <= 0)
            return;
        bytes += sent;
        size -= (size_t)sent;
    }
}

/* The tool sends its line in one piece. */
static bool read_request(int connection, char request[TF_REQUEST_SIZE])
{
    long size = TF_SYSCALL(SYS_recvfrom, connection, request, TF_REQUEST_SIZE, 0, 0, 0);
    char *end = size > 0 ? memchr(request, '\n', (size_t)size) : NULL;
    if (end)
        *end = '\0';
    return end;
}

static void serve_connection(int connection)
{
    /* A client that stalls must not keep the monitor thread from its other work. */
    struct timeval timeout = {1, 0};
    TF_SYSCALL(SYS_setsockopt, connection, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    TF_SYSCALL(SYS_setsockopt, connection, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    char request[TF_REQUEST_SIZE] = "";
    if (!read_request(connection, request))
        return;
    long area = TF_SYSCALL(SYS_mmap, 0, REPLY_SIZE, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (area < 0)
        return;
    struct tf_strbuf reply = tf_strbuf_in((char *)area, REPLY_SIZE);
    tf_request_handle(request, &reply);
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

void tf_listener_serve(void)
{
    static const char refusal[] = "error\tonly its owner may control it\n";
    static unsigned failures;
    static struct tf_descriptor connection;
    if (!tf_descriptor_is_open(&listener)) {
        /* Where it cannot be had at all, try less and less often. */
        if (!(failures & (failures - 1)))
            tf_listener_open();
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
