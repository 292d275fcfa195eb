/* A set of numbers of any size: a bit for each in a scratch file, behind a small cache. */
#ifndef TF_COMMON_BITSET_H
#define TF_COMMON_BITSET_H

#include <stdbool.h>
#include <stdint.h>

struct tf_bitset;

struct tf_bitset *tf_bitset_new(void);
void tf_bitset_add(struct tf_bitset *set, uint64_t number);
bool tf_bitset_has(struct tf_bitset *set, uint64_t number);
void tf_bitset_free(struct tf_bitset *set);

#endif
