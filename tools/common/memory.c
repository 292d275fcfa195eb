#include "common/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/command.h"

void *tf_need(void *memory)
{
    if (!memory)
        exit(tf_fail("out of memory"));
    return memory;
}

void *tf_allocate(size_t count, size_t size)
{
    return tf_need(calloc(count ? count : 1, size));
}

char *tf_copy_text(const char *text)
{
    return tf_need(strdup(text));
}

char *tf_vformat(const char *format, va_list arguments)
{
    char *text;
    return tf_need(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *tf_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = tf_vformat(format, arguments);
    va_end(arguments);
    return text;
}

void *tf_double_room(void *items, size_t *room, size_t size)
{
    *room = *room ? 2 * *room : 4;
    return tf_need(reallocarray(items, *room, size));
}

void tf_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, size, compare);
}
