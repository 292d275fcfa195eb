/* Allocation for the commands. They have nothing to save when memory runs out, so these end the
 * tool with a message and never return null. */
#ifndef TF_COMMON_MEMORY_H
#define TF_COMMON_MEMORY_H

#include <stdarg.h>
#include <stddef.h>
#include <string.h>

/* Returns what an allocation gave. */
__attribute__((returns_nonnull)) void *tf_need(void *memory);
/* Zeroed. */
__attribute__((returns_nonnull)) void *tf_allocate(size_t count, size_t size);
__attribute__((returns_nonnull)) char *tf_copy_text(const char *text);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *tf_format(const char *format, ...);
__attribute__((returns_nonnull, format(printf, 1, 0))) char *tf_vformat(const char *format,
                                                                        va_list arguments);

/* A growing array. A zeroed one is empty; free `at`. */
#define TF_ARRAY(type)                                                                             \
    struct {                                                                                       \
        type *at; /* NOLINT(bugprone-macro-parentheses) */                                         \
        size_t count, room;                                                                        \
    }

/* Adds a zeroed item and gives its address, which holds until the next is added. */
#define TF_APPEND(list)                                                                            \
    ((list).at = tf_make_room((list).at, (list).count, &(list).room, sizeof *(list).at),           \
     &(list).at[(list).count++])

#define TF_EACH(item, list)                                                                        \
    for (__typeof__(*(list).at) *(item) = (list).at; (item) && (item) < (list).at + (list).count;  \
         (item)++)

__attribute__((returns_nonnull)) void *tf_double_room(void *items, size_t *room, size_t size);

static inline void *tf_make_room(void *items, size_t count, size_t *room, size_t size)
{
    if (count == *room)
        items = tf_double_room(items, room, size);
    memset((char *)items + count * size, 0, size);
    return items;
}

/* qsort, for arrays that may be empty and null. */
void tf_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));

/* For comparison functions: returns from the caller if `a` and `b` differ. */
#define TF_ORDER_BY(a, b)                                                                          \
    do {                                                                                           \
        if ((a) != (b))                                                                            \
            return (a) < (b) ? -1 : 1;                                                             \
    } while (0)

#endif
