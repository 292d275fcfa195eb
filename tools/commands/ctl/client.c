#include "commands/ctl/client.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "common/command.h"
#include "monitor/control/protocol.h"
#include "settings/text.h"

#define TIMEOUT_S 30
#define WORK_TIMEOUT_S 3600

/* A process that has just started has no socket yet, and one may have closed it a moment ago. */
#define TRIES 20
#define RETRY_US 25000

static int try_connecting(pid_t pid)
{
    struct sockaddr_un address;
    socklen_t size = tf_control_address((uint64_t)pid, &address);
    int file = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval timeout = {TIMEOUT_S, 0};
    if (file < 0)
        return -1;
    setsockopt(file, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    if (connect(file, (struct sockaddr *)&address, size) == 0)
        return file;
    int error = errno;
    close(file);
    errno = error;
    return -1;
}

bool tf_is_listening(pid_t pid)
{
    int file = try_connecting(pid);
    if (file >= 0)
        close(file);
    return file >= 0;
}

/* Anyone can take a socket's name, so ask the kernel who is there. */
static bool is_trusted(int file, pid_t pid)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(file, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.pid != pid)
        return !tf_fail("another process has taken the control socket of process %d", pid);
    return peer.uid == geteuid() ||
           !tf_fail("process %d is another user's: only its owner may control it", pid);
}

static int reach(pid_t pid)
{
    for (int tries = 1;; tries++) {
        int file = try_connecting(pid), error = errno;
        if (file >= 0 && is_trusted(file, pid))
            return file;
        if (file >= 0)
            close(file);
        else if (error != ECONNREFUSED)
            tf_fail("cannot reach process %d: %s", pid, strerror(error));
        else if (kill(pid, 0) != 0 && errno == ESRCH)
            tf_fail("there is no process %d", pid);
        else if (tries == TRIES)
            tf_fail("process %d is not being traced, or has TRACEFIT_CONTROL=no; in an MPI job, "
                    "name a rank and not the launcher",
                    pid);
        else if (usleep(RETRY_US) == 0 || errno == EINTR)
            continue;
        return -1;
    }
}

static struct tf_words split_fields(char *line)
{
    struct tf_words fields = {0};
    line[strcspn(line, "\n")] = '\0';
    for (char *field; (field = strsep(&line, "\t"));) {
        char *out = field;
        for (const char *in = field; *in; in++) {
            bool escaped = *in == '\\' && in[1];
            in += escaped;
            *out++ = (char)(escaped && *in == 't' ? '\t' : escaped && *in == 'n' ? '\n' : *in);
        }
        *out = '\0';
        tf_words_add(&fields, field);
    }
    return fields;
}

static bool is_last(const struct tf_words *line)
{
    return tf_is_one_of(tf_field(line, 0), "ok errno error");
}

static bool is_success(pid_t pid, const char *request, const struct tf_words *last)
{
    int verb = (int)strcspn(request, " ");
    if (strcmp(last->at[0], "ok") == 0)
        return true;
    bool is_errno = strcmp(last->at[0], "errno") == 0;
    tf_fail("%.*s failed in process %d: %s", verb, request, pid,
            is_errno ? strerror((int)tf_number_field(last, 1)) : tf_field(last, 1));
    return false;
}

static bool read_reply(FILE *stream, pid_t pid, const char *request, struct tf_reply *reply)
{
    char *text = NULL;
    size_t size = 0;
    struct tf_words line = {0};
    while (getline(&text, &size, stream) > 0 && (line = split_fields(text), !is_last(&line))) {
        *TF_APPEND(reply->lines) = line;
        line = (struct tf_words){0};
    }
    bool done = line.count && is_success(pid, request, &line);
    if (!line.count && ferror(stream) && errno == EAGAIN)
        tf_fail("process %d does not answer; is it stopped?", pid);
    else if (!line.count)
        tf_fail("process %d ended before it answered", pid);
    tf_words_free(&line);
    free(text);
    return done;
}

bool tf_ask(pid_t pid, const char *request, struct tf_reply *reply)
{
    int file = reach(pid);
    if (file < 0)
        return false;
    struct timeval timeout = {tf_starts_with(request, "snapshot") ? WORK_TIMEOUT_S : TIMEOUT_S, 0};
    setsockopt(file, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    char line[TF_REQUEST_SIZE];
    snprintf(line, sizeof line, "%s\n", request);
    /* If this fails, reading tells why. */
    send(file, line, strlen(line), MSG_NOSIGNAL);
    FILE *stream = tf_need(fdopen(file, "r"));
    bool done = read_reply(stream, pid, request, reply);
    fclose(stream);
    return done;
}

void tf_reply_free(struct tf_reply *reply)
{
    TF_EACH (line, reply->lines)
        tf_words_free(line);
    free(reply->lines.at);
    *reply = (struct tf_reply){0};
}

const char *tf_field(const struct tf_words *line, size_t index)
{
    return index < line->count ? line->at[index] : "";
}

uint64_t tf_number_field(const struct tf_words *line, size_t index)
{
    return strtoull(tf_field(line, index), NULL, 10);
}

const char *tf_reply_text(const struct tf_reply *reply, const char *name)
{
    TF_EACH (line, reply->lines)
        if (strcmp(tf_field(line, 0), name) == 0)
            return tf_field(line, 1);
    return "";
}

uint64_t tf_reply_number(const struct tf_reply *reply, const char *name)
{
    return strtoull(tf_reply_text(reply, name), NULL, 10);
}
