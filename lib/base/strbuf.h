/* Builds strings without libc: async-signal-safe, and safe in hooks and on the monitor thread. */
#ifndef TF_BASE_STRBUF_H
#define TF_BASE_STRBUF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The bytes always end in a zero. What does not fit is left off. */
struct tf_strbuf {
    char *bytes;
    size_t length, size;
    bool cut_off;
};

struct tf_strbuf tf_strbuf_in(char *bytes, size_t size);
void tf_strbuf_add(struct tf_strbuf *text, const char *more);
void tf_strbuf_add_number(struct tf_strbuf *text, uint64_t number);

/* Appends as printf would, but knows only %s, %u and %lu. False if anything has been cut off. */
__attribute__((format(printf, 2, 3))) bool tf_strbuf_printf(struct tf_strbuf *text,
                                                            const char *format, ...);

/* The same in the place of what `array` holds. */
#define TF_PRINT_INTO(array, ...)                                                                  \
    tf_strbuf_printf(&(struct tf_strbuf){array, 0, sizeof(array), false}, __VA_ARGS__)

#endif
