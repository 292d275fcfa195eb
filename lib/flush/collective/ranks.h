/* Runs many ranks in one thread, as coroutines that take turns where one waits for another. A rank
 * that does not communicate runs alone, so what it holds meanwhile is needed only once. */
#ifndef TF_FLUSH_COLLECTIVE_RANKS_H
#define TF_FLUSH_COLLECTIVE_RANKS_H

#include "flush/collective/transport.h"

/* Reading line tables takes a quarter of this. Only what is touched costs memory. */
#define TF_FLUSH_STACK_SIZE ((size_t)1 << 20)

typedef void tf_rank_body(struct tf_transport *transport, void *context);

/* False if there was no memory, or if the ranks did not agree on who sends what. */
bool tf_run_ranks(uint32_t ranks, size_t stack_size, tf_rank_body *body, void *context);

#endif
