/* Lenient reading of the JSON that the library writes: what is absent reads as zero or empty. */
#ifndef TF_SUMMARY_JSON_H
#define TF_SUMMARY_JSON_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* Also declares ITEM_index. */
#define TF_EACH_ITEM(item, array)                                                                  \
    for (size_t item##_index = 0; item##_index < json_array_size(array); item##_index++)           \
        for (const json_t *(item) = json_array_get(array, item##_index); (item); (item) = NULL)

#define TF_OTHER_FORMAT "its format is not 1, the one that this tracefit reads"

/* Skips a byte order mark. Gives null, with the cause in `error`, if `text` is no JSON. */
json_t *tf_json_parse(const char *text, json_error_t *error);
/* Whether `text` has only blanks, after any byte order mark. */
bool tf_json_is_blank(const char *text);

/* A count or a text in an object; 0 or "" if there is none. */
uint64_t tf_json_count(const json_t *object, const char *key);
const char *tf_json_text(const json_t *object, const char *key);

#endif
