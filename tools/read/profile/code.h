/* Where the functions have their code: reads that from profile.jsonl, skipping what is out of
 * place, and divides times by it. */
#ifndef TF_PROFILE_CODE_H
#define TF_PROFILE_CODE_H

#include <jansson.h>

#include "read/profile/profile.h"

void tf_profile_read_modules(struct tf_profile *profile, const json_t *header);
void tf_profile_read_code(const struct tf_profile *profile, struct tf_profile_function *function,
                          const json_t *region);

/* Parts of `time` in proportion to those in `list`, which add up to it. Free the result. */
uint64_t *tf_divide_time(uint64_t time, const tf_code_list *list);

#endif
