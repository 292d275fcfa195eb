#include "analysis/findings/stack.h"

#include <stdlib.h>
#include <string.h>

#include "settings/text.h"

#define NAME_WIDTH 60
#define FILE_WIDTH 40
#define MOST_RANGES 4U

/* The first of the user's frames from `index` on, or the count. */
static size_t next_of_user(const tf_frame_list *stack, size_t index)
{
    while (index < stack->count && stack->at[index].owner != TF_OWNER_USER)
        index++;
    return index;
}

const struct tf_profile_frame *tf_user_frame(const tf_frame_list *stack)
{
    const struct tf_profile_frame *first = NULL;
    TF_EACH (frame, *stack) {
        if (frame->owner != TF_OWNER_USER)
            continue;
        if (frame->line || frame->recorded || !strstr(frame->module, ".so"))
            return first && !frame->line && !frame->recorded ? first : frame;
        first = first ?: frame;
    }
    return first;
}

/* Of our frames, only one that stands in for a function of libc or OpenMP has a name to show. */
static bool stands_in(const struct tf_profile_frame *frame)
{
    return tf_starts_with(frame->name, "GOMP_") || tf_starts_with(frame->name, "omp_") ||
           tf_starts_with(frame->name, "pthread_") || strcmp(frame->name, "_exit") == 0;
}

const struct tf_profile_frame *tf_called_frame(const tf_frame_list *stack)
{
    size_t index = next_of_user(stack, 0);
    if (index == stack->count) {
        /* A thread that is not the user's: the outermost frame of MPI, or else the innermost. */
        while (index > 0 && stack->at[index - 1].owner != TF_OWNER_MPI)
            index--;
        return index ? &stack->at[index - 1] : stack->at;
    }
    while (index-- > 0)
        if (stack->at[index].owner != TF_OWNER_TRACEFIT || stands_in(&stack->at[index]))
            return &stack->at[index];
    return NULL;
}

void tf_blame_stack(struct tf_finding *finding, const tf_frame_list *stack)
{
    const struct tf_profile_frame *frame = tf_user_frame(stack);
    if (!frame)
        return;
    finding->function = frame->function;
    free(finding->file);
    finding->file = frame->line ? tf_copy_text(frame->file) : NULL;
    finding->line = frame->line;
}

int tf_compare_stacks(const tf_frame_list *a, const tf_frame_list *b)
{
    for (size_t i = 0, j = 0;; i++, j++) {
        i = next_of_user(a, i);
        j = next_of_user(b, j);
        if (i == a->count || j == b->count)
            return (i < a->count) - (j < b->count);
        TF_ORDER_BY(a->at[i].function, b->at[j].function);
        TF_ORDER_BY(a->at[i].line, b->at[j].line);
    }
}

struct tf_phrase tf_frame_name(const struct tf_profile_frame *frame)
{
    /* MPI and the C library have several names for one function. */
    const char *name = frame->name + tf_starts_with(frame->name, "PMPI_");
    name += tf_starts_with(name, "__GI_") ? strlen("__GI_") : 0;
    name += tf_starts_with(name, "__libc_") ? strlen("__libc_") : 0;
    if (frame->owner != TF_OWNER_SYSTEM)
        return tf_short_name(name, NAME_WIDTH);
    /* It has a version of each string function for each kind of CPU: "__strlen_avx2". */
    const char *cpu = strstr(name, "_evex") ?: strstr(name, "_avx") ?: strstr(name, "_sse");
    return cpu && tf_starts_with(name, "__") && cpu > name + 2
               ? tf_phrase("%.*s", (int)(cpu - name - 2), name + 2)
               : tf_short_name(strcmp(name, "cfree") == 0 ? "free" : name, NAME_WIDTH);
}

struct tf_phrase tf_frame_phrase(const struct tf_profile_frame *frame)
{
    struct tf_phrase name = tf_frame_name(frame);
    if (frame->line && frame->owner == TF_OWNER_USER)
        return tf_phrase("%s at %s:%u", name.text,
                         tf_short_name(basename(frame->file), FILE_WIDTH).text, frame->line);
    if (!strstr(frame->module, ".so") || tf_starts_with(frame->module, "libtracefit") ||
        tf_starts_with(name.text, "MPI_") || tf_starts_with(name.text, frame->module))
        return name;
    return tf_phrase("%s (%s)", name.text, tf_short_name(frame->module, FILE_WIDTH).text);
}

static bool is_same_place(const struct tf_profile_frame *a, const struct tf_profile_frame *b)
{
    return a->name == b->name && a->file == b->file && a->line == b->line;
}

static bool came_before(const tf_frame_list *stack, const struct tf_profile_frame *frame)
{
    for (const struct tf_profile_frame *inner = stack->at; inner < frame; inner++)
        if (is_same_place(inner, frame))
            return true;
    return false;
}

static bool comes_again(const tf_frame_list *stack, const struct tf_profile_frame *frame)
{
    for (const struct tf_profile_frame *outer = frame + 1; outer < stack->at + stack->count;
         outer++)
        if (is_same_place(outer, frame))
            return true;
    return false;
}

void tf_list_stack(struct tf_finding *finding, const tf_frame_list *stack, unsigned most)
{
    const struct tf_profile_frame *called = tf_called_frame(stack);
    unsigned count = 0;
    TF_EACH (frame, *stack) {
        if (frame != called && (frame->owner != TF_OWNER_USER || came_before(stack, frame)))
            continue;
        if (++count <= most)
            *TF_APPEND(finding->listing) =
                tf_format("  %s%s%s", tf_frame_phrase(frame).text,
                          frame->inlined && frame != called ? ", inlined" : "",
                          frame != called && comes_again(stack, frame) ? ", recursively" : "");
    }
    if (most && count > most) {
        char **last = &finding->listing.at[finding->listing.count - 1];
        free(*last);
        *last = tf_format("  and %s", tf_plural(count - most + 1, "more caller").text);
    }
}

struct tf_phrase tf_list_ranks(const uint32_t *ranks, size_t count)
{
    struct tf_phrase list = tf_phrase("rank%s", count == 1 ? "" : "s");
    size_t at = 0;
    for (unsigned ranges = 0; at < count && ranges < MOST_RANGES; ranges++, at++) {
        size_t first = at;
        while (at + 1 < count && ranks[at + 1] == ranks[at] + 1)
            at++;
        list = tf_phrase("%s%s %u%s", list.text, ranges ? "," : "", ranks[first],
                         at > first ? tf_phrase("-%u", ranks[at]).text : "");
    }
    return at < count ? tf_phrase("%s and %s more", list.text, tf_count(count - at).text) : list;
}
