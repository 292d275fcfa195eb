#include "process/warnings.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/mask.h"
#include "buffer/tables.h"
#include "process/launcher.h"

#define LINE_SIZE 4608
#define PREFIX "tracefit: "
#define WRITE_TIMEOUT_S 2

static bool is_known;
static struct stat first_stderr; /* zeros if it was closed */

void tf_warnings_init(void)
{
    fstat(STDERR_FILENO, &first_stderr);
    is_known = true;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Once standard error is closed, its number goes to the next file that the program opens. */
bool tf_stderr_is_for_messages(void)
{
    struct stat now, output;
    if (fstat(STDERR_FILENO, &now) != 0)
        return false;
    return !is_known || is_same_file(&now, &first_stderr) ||
           (fstat(STDOUT_FILENO, &output) == 0 && is_same_file(&now, &output));
}

/* One write, so that the lines of many ranks do not mix; and not through the program's stdio. If a
 * pipe stays full, the line is dropped. */
void tf_say_text(const char *text)
{
    int saved = errno;
    struct pollfd room = {STDERR_FILENO, POLLOUT, 0};
    struct timespec timeout = {WRITE_TIMEOUT_S, 0};
    if (tf_stderr_is_for_messages() && TF_SYSCALL(SYS_ppoll, &room, 1, &timeout) != 0) {
        struct iovec pieces[] = {
            {PREFIX, sizeof PREFIX - 1}, {(char *)text, strlen(text)}, {"\n", 1}};
        struct tf_write_signals blocked = tf_block_write_signals();
        TF_SYSCALL(SYS_writev, STDERR_FILENO, pieces, 3);
        tf_unblock_write_signals(blocked);
    }
    errno = saved;
}

void tf_say(const char *format, ...)
{
    char text[LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    tf_say_text(text);
}

bool tf_warn_in_summary(const char *text)
{
    struct tf_header *header = tf_image();
    if (!header)
        return true;
    TF_FOR_EACH (struct tf_note, note, header->notes)
        if (strcmp(note->text, text) == 0)
            return false;
    size_t size = strlen(text) + 1;
    struct tf_note *note = tf_table_alloc(sizeof *note + size, TF_NEED_VITAL);
    if (note) {
        memcpy(note->text, text, size);
        tf_table_publish(&header->notes, note, &note->next);
    } else {
        tf_count_limit(TF_LIMIT_TABLES, 1);
    }
    return true;
}

void tf_warn(const char *format, ...)
{
    char text[LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (tf_warn_in_summary(text) && tf_launcher_rank() == 0)
        tf_say_text(text);
}
