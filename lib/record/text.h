/* Puts text together without libc, for signal handlers and the keeper thread. */
#ifndef TF_RECORD_TEXT_H
#define TF_RECORD_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The bytes always end in a zero. What does not fit is left off. */
struct tf_text {
    char *bytes;
    size_t length, size;
    bool cut_off;
};

struct tf_text tf_text_in(char *bytes, size_t size);
void tf_text_add(struct tf_text *text, const char *more);
void tf_text_add_number(struct tf_text *text, uint64_t number);

#endif
