#include "flush/state/state.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/sorted.h"
#include "base/utf8.h"

#define LINE_SIZE 4608

void tf_flush_fail(struct tf_flush *flush, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!flush->error[0])
        vsnprintf(flush->error, sizeof flush->error, format, arguments);
    va_end(arguments);
}

bool tf_agree(struct tf_flush *flush)
{
    struct tf_tree *tree = &flush->tree;
    const char *directory = flush->request->directory;
    if (tree->failed || flush->scratch.failed || flush->strings.failed)
        tf_flush_fail(flush, "out of memory");
    uint32_t first = tf_lowest_rank(tree, flush->error[0]);
    if (tree->transport && tree->transport->broken)
        return false;
    if (first == tree->rank && tree->ranks > 1)
        tf_flush_say("rank %u cannot write the trace to %s: %s", first, directory, flush->error);
    else if (first == tree->rank)
        tf_flush_say("cannot write the trace to %s: %s", directory, flush->error);
    return first == TF_NONE;
}

void *tf_flush_alloc(struct tf_flush *flush, size_t count, size_t size)
{
    void *memory = calloc(count ?: 1, size ?: 1);
    if (!memory)
        tf_flush_fail(flush, "out of memory");
    return memory;
}

struct tf_list tf_flush_list(struct tf_flush *flush, struct tf_list list)
{
    if (!list.refs)
        tf_flush_fail(flush, "out of memory");
    return list;
}

void tf_flush_warn(struct tf_flush *flush, const char *format, ...)
{
    char text[LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    tf_table_add(&flush->warnings, text, strlen(text));
}

const char *tf_clean_text(struct tf_bytes *clean, const char *text, bool one_line)
{
    clean->size = 0;
    while (*text && clean->size + 4 <= TF_MAX_TEXT) {
        size_t run = 0;
        while (text[run] >= ' ' && text[run] < 0x7f && clean->size + run < TF_MAX_TEXT)
            run++;
        if (!run && !(one_line && (uint8_t)*text < 0x80))
            run = tf_utf8_length(text);
        if (run) {
            tf_bytes_add(clean, text, run);
            text += run;
        } else {
            char escape[5];
            snprintf(escape, sizeof escape, "\\x%02x", (uint8_t)*text++);
            tf_bytes_add(clean, escape, 4);
        }
    }
    if (!tf_bytes_add(clean, "", 1))
        return "";
    clean->size--;
    return (const char *)clean->data;
}

bool tf_flush_is_mute;

/* One write, so that lines do not mix; and not through the program's stdio. */
void tf_flush_say(const char *format, ...)
{
    char text[LINE_SIZE] = "tracefit: ";
    size_t prefix = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + prefix, sizeof text - prefix, format, arguments);
    va_end(arguments);
    struct tf_bytes line = {0};
    tf_clean_text(&line, text, true);
    if (!tf_flush_is_mute && tf_bytes_add(&line, "\n", 1))
        TEMP_FAILURE_RETRY(write(STDERR_FILENO, line.data, line.size));
    tf_bytes_free(&line);
}

uint32_t tf_string(struct tf_flush *flush, const char *text)
{
    text = tf_clean_text(&flush->scratch, text, false);
    return tf_table_add(&flush->strings, text, strlen(text));
}

OTF2_StringRef tf_string_id(const struct tf_flush *flush, uint32_t index)
{
    return tf_table_id(&flush->strings, index);
}

uint32_t tf_reserve_ids(struct tf_flush *flush, enum tf_id_kind kind, uint32_t count)
{
    flush->id_counts[kind] += count;
    return flush->id_counts[kind] - count;
}

static int compare_index(const void *index, const void *location)
{
    return tf_compare(*(const uint32_t *)index, (*(struct tf_location *const *)location)->index);
}

struct tf_location *tf_location_of(const struct tf_flush *flush, uint32_t index)
{
    if (!flush->by_index)
        return NULL;
    if (index < flush->location_count && flush->by_index[index]->index == index)
        return flush->by_index[index];
    struct tf_location **found = bsearch(&index, (void *)flush->by_index, flush->location_count,
                                         sizeof *flush->by_index, compare_index);
    return found ? *found : NULL;
}

void tf_release_image(struct tf_flush *flush)
{
    if (flush->modules && flush->image.size)
        madvise(flush->image.bytes, flush->image.size, MADV_DONTNEED);
}
