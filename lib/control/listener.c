#include "control/listener.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>

#include "arch/system.h"
#include "control/answers.h"
#include "control/protocol.h"

#define BACKLOG 16
#define REPLY_SIZE ((size_t)64 << 20)

/* Above the numbers that programs expect to get or pick for themselves, and below select's end. */
#define HIGH_DESCRIPTOR 900

static int listener = -1;
static struct stat identity;

static int move_up(int file)
{
    struct rlimit limit = {0, 0};
    TF_SYSCALL(SYS_prlimit64, 0, RLIMIT_NOFILE, 0, &limit);
    rlim_t lowest = limit.rlim_cur / 8 * 7;
    long high = TF_SYSCALL(SYS_fcntl, file, F_DUPFD_CLOEXEC,
                           lowest < HIGH_DESCRIPTOR ? lowest : HIGH_DESCRIPTOR);
    if (high < 0)
        return file;
    TF_SYSCALL(SYS_close, file);
    return (int)high;
}

void tf_listener_open(void)
{
    long made = TF_SYSCALL(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (made < 0)
        return;
    int file = move_up((int)made);
    struct sockaddr_un address;
    socklen_t size = tf_control_address((uint64_t)TF_SYSCALL(SYS_getpid), &address);
    if (TF_SYSCALL(SYS_bind, file, &address, size) == 0 &&
        TF_SYSCALL(SYS_listen, file, BACKLOG) == 0 && fstat(file, &identity) == 0)
        listener = file;
    else
        TF_SYSCALL(SYS_close, file);
}

/* The number may be one of the program's files by now. */
static bool is_still_ours(void)
{
    struct stat status = {0};
    return listener >= 0 && TF_SYSCALL(SYS_fstat, listener, &status) == 0 &&
           status.st_dev == identity.st_dev && status.st_ino == identity.st_ino;
}

void tf_listener_close(void)
{
    if (is_still_ours())
        TF_SYSCALL(SYS_close, listener);
    listener = -1;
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

static void converse(int connection)
{
    /* A client that stalls must not keep the keeper from its other work. */
    struct timeval patience = {1, 0};
    TF_SYSCALL(SYS_setsockopt, connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    TF_SYSCALL(SYS_setsockopt, connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    char request[TF_REQUEST_SIZE] = "";
    if (!read_request(connection, request))
        return;
    long area = TF_SYSCALL(SYS_mmap, 0, REPLY_SIZE, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (area < 0)
        return;
    struct tf_text reply = tf_text_in((char *)area, REPLY_SIZE);
    tf_answer(request, &reply);
    send_all(connection, reply.bytes, reply.length, 0);
    TF_SYSCALL(SYS_munmap, area, REPLY_SIZE);
}

/* accept reserves the lowest free descriptor for a moment even if nobody is there, and a program
 * may count on getting that number. */
static bool has_caller(void)
{
    struct pollfd wanted = {listener, POLLIN, 0};
    struct timespec no_time = {0, 0};
    return TF_SYSCALL(SYS_ppoll, &wanted, 1, &no_time) > 0 && (wanted.revents & POLLIN);
}

void tf_listener_serve(void)
{
    static const char refusal[] = "error\tonly its owner may control it\n";
    static unsigned failures;
    if (!is_still_ours()) {
        listener = -1;
        /* Where it cannot be had at all, try less and less often. */
        if (!(failures & (failures - 1)))
            tf_listener_open();
        failures = listener < 0 ? failures + 1 : 0;
    }
    for (unsigned i = 0; i < BACKLOG && listener >= 0 && has_caller() && is_still_ours(); i++) {
        long accepted = TF_SYSCALL(SYS_accept4, listener, 0, 0, SOCK_CLOEXEC);
        if (accepted < 0)
            return;
        int connection = move_up((int)accepted);
        if (is_owner(connection))
            converse(connection);
        else
            send_all(connection, refusal, sizeof refusal - 1, MSG_DONTWAIT);
        /* A child of fork may have a copy. */
        TF_SYSCALL(SYS_shutdown, connection, SHUT_RDWR);
        TF_SYSCALL(SYS_close, connection);
    }
}
