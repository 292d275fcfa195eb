#include "cli/command.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_COMMANDS 32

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

__attribute__((format(printf, 1, 0))) static void complain(const char *format, va_list arguments)
{
    fputs("tracefit: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

int tf_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    return TF_EXIT_FAILURE;
}

int tf_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    return TF_EXIT_USAGE;
}

void tf_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
}

void *tf_need(void *memory)
{
    if (!memory)
        exit(tf_fail("out of memory"));
    return memory;
}
