/* Puts text together without libc, for signal handlers and the monitor thread. */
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

#endif
