#include "record/core/entries.h"

#include "record/core/write.h"

#define ENTRY_SIZE 64U
#define SHORTEST_RUN 8U
#define LONGEST_RUN 64U

/* Paths may take an eighth of the bins, and entries without a fallback another. Samples stop
 * earlier. A tf_ref reaches 4 GiB; a larger buffer has tables enough. */
static bool may_borrow(enum tf_need need)
{
    const struct tf_header *header = tf_buffer.header;
    uint32_t parts = need == TF_NEED_SAMPLED_PATH       ? 16
                     : need == TF_NEED_SAMPLED_FUNCTION ? 11
                     : need == TF_NEED_PATH             ? 8
                                                        : 4;
    uint32_t share = header->bin_count / parts;
    return TF_LOAD(tf_buffer.lent_count) < share && header->size <= UINT32_MAX &&
           !tf_buffer_is_full();
}

static void borrow_bin(struct tf_thread_state *state)
{
    if (!tf_lock(&tf_buffer.lock, state))
        return;
    tf_make_room(state);
    uint32_t number = tf_buffer_room() ? tf_buffer_take() : 0;
    if (number) {
        TF_FETCH_ADD(tf_buffer.lent_count, 1);
        struct tf_bin *bin = tf_bin_at(number);
        bin->records[0] = 0;
        TF_IN_ORDER();
        bin->partition = TF_TABLE_PARTITION;
        bin->next = tf_buffer.lent_head;
        tf_buffer.lent_head = number;
        state->spare = (char *)bin;
        state->spare_count = tf_buffer.bin_size / ENTRY_SIZE - 1;
    }
    tf_unlock(&tf_buffer.lock);
}

/* A cache line each is not enough to keep threads apart: a core prefetches the neighbours of the
 * lines that it uses. So while there is plenty of room, a thread takes its entries in runs. */
static void *take_from_run(struct tf_thread_state *state)
{
    if (!state->run.left) {
        if (TF_LOAD(tf_buffer.header->thread_count) < 2)
            return NULL;
        uint32_t size = state->run.size ? 2 * state->run.size : SHORTEST_RUN;
        size = size < LONGEST_RUN ? size : LONGEST_RUN;
        state->run.start = tf_table_alloc((size_t)size * ENTRY_SIZE, TF_NEED_SPEED);
        if (!state->run.start)
            return NULL;
        TF_IN_ORDER();
        state->run.left = state->run.size = size;
    }
    return state->run.start + (size_t)--state->run.left * ENTRY_SIZE;
}

void *tf_entry_alloc(struct tf_thread_state *state, enum tf_need need)
{
    uint64_t *entry = state ? take_from_run(state) : NULL;
    if (entry)
        return entry;
    entry = tf_table_alloc(ENTRY_SIZE, need);
    if (entry || !state || !may_borrow(need))
        return entry;
    if (!state->spare_count)
        borrow_bin(state);
    if (!state->spare_count)
        return NULL;
    entry = (uint64_t *)(state->spare + (size_t)state->spare_count-- * ENTRY_SIZE);
    for (unsigned i = 0; i < ENTRY_SIZE / sizeof *entry; i++)
        entry[i] = 0;
    return entry;
}
