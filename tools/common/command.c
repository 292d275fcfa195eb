#include "common/command.h"
#include "common/progress.h"

#include <assert.h>
#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#define MAX_COMMANDS 32
#define LINE_SIZE (3 * PATH_MAX)

static const struct tf_command *commands[MAX_COMMANDS + 1];
static unsigned command_count;

void tf_command_add(const struct tf_command *command)
{
    assert(command_count < MAX_COMMANDS);
    commands[command_count++] = command;
}

const struct tf_command *const *tf_commands(void)
{
    return commands;
}

int tf_complain(int status, const char *format, ...)
{
    char line[LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *c = line; *c; c++)
        if (iscntrl((unsigned char)*c))
            *c = '?';
    tf_progress_clear();
    /* In one piece, since the ranks of a job share their standard error. */
    fprintf(stderr, "tracefit: %s\n", line);
    return status;
}
