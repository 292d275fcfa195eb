/* Values as the page takes them. page/data.js has their types, and reads varints back. */
#ifndef TF_HTML_VALUES_H
#define TF_HTML_VALUES_H

#include <jansson.h>
#include <stdint.h>

#include "common/memory.h"

/* Unsigned LEB128 varints. Signed numbers are zigzag-encoded first. */
typedef TF_ARRAY(uint8_t) tf_varints;

void tf_varints_add(tf_varints *varints, uint64_t number);
void tf_varints_add_signed(tf_varints *varints, int64_t number);
/* Gives them as a Base64 string, and empties `varints`. */
json_t *tf_varints_take(tf_varints *varints);

/* Any bytes as valid text, which takes about `limit` bytes of the page at most. */
json_t *tf_page_text(const char *text, size_t limit);
/* How many bytes of the page the whole of it would take. */
size_t tf_page_text_size(const char *text);
json_t *tf_page_count(uint64_t count);
/* Null if it is not finite. */
json_t *tf_page_real(double value);

/* json_pack that cannot fail, and object and array additions that take over `value`. */
__attribute__((returns_nonnull)) json_t *tf_page_pack(const char *format, ...);
void tf_page_set(json_t *object, const char *key, json_t *value);
void tf_page_add(json_t *array, json_t *value);

/* Writes `value` so that no text in it can end the script element around it, and gives its size.
 * With a null `file` it only measures. */
size_t tf_page_dump(const json_t *value, FILE *file);

#endif
