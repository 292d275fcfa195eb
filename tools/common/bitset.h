/* A set of numbers of any size: a bit for each in a scratch file, behind a small cache. */
#ifndef TF_COMMON_BITSET_H
#define TF_COMMON_BITSET_H

#include <stdbool.h>
#include <stdint.h>

struct tf_bits;

struct tf_bits *tf_bits_new(void);
void tf_bits_add(struct tf_bits *bits, uint64_t number);
bool tf_bits_have(struct tf_bits *bits, uint64_t number);
void tf_bits_free(struct tf_bits *bits);

#endif
