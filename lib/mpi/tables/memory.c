#include "mpi/tables/memory.h"

#include <string.h>

/* In percent of the table area: all of the layer, and what it interns. */
#define SHARE 40U
#define INTERNED_SHARE 8U
#define MAX_SLOTS (1U << 24)
#define INTERNED_CHAINS 256U

struct tf_mpi_state tf_mpi = {.lock = PTHREAD_MUTEX_INITIALIZER};

static size_t used, used_by_interned;
static void *free_blocks;
static struct interned_entry {
    struct interned_entry *chain;
    uint64_t hash;
    uint8_t data[];
} *interned[INTERNED_CHAINS];

static size_t percent_of_tables(unsigned percent)
{
    return (size_t)tf_table_room(tf_image()) * percent / 100;
}

uint32_t tf_mpi_slots(size_t slot_size, unsigned share, uint64_t wanted)
{
    uint32_t slots = 1;
    while (slots < wanted && slots < MAX_SLOTS &&
           2 * slots * slot_size <= tf_table_room(tf_image()) / share)
        slots *= 2;
    return slots;
}

void *tf_mpi_alloc(size_t size)
{
    /* What comes after the start leaves room for the names of regions. */
    enum tf_need need = tf_image()->sections[TF_SECTION_MPI] ? TF_NEED_FRAME : TF_NEED_REGION;
    void *memory = used + size <= percent_of_tables(SHARE) ? tf_table_alloc(size, need) : NULL;
    used += memory ? size : 0;
    return memory;
}

void *tf_mpi_take_block(void)
{
    void *block = free_blocks;
    if (!block)
        return tf_mpi_alloc(TF_MPI_BLOCK_SIZE);
    free_blocks = *(void **)block;
    return memset(block, 0, TF_MPI_BLOCK_SIZE);
}

void tf_mpi_give_block(void *block)
{
    *(void **)block = free_blocks;
    free_blocks = block;
}

void *tf_mpi_intern(uint64_t hash, const void *data, size_t size)
{
    struct interned_entry **chain = &interned[hash % INTERNED_CHAINS], *entry = *chain;
    while (entry && entry->hash != hash)
        entry = entry->chain;
    size_t need = sizeof *entry + size;
    if (entry || used_by_interned + need > percent_of_tables(INTERNED_SHARE) ||
        !(entry = tf_mpi_alloc(need)))
        return entry ? entry->data : NULL;
    used_by_interned += need;
    memcpy(entry->data, data, size);
    entry->hash = hash;
    entry->chain = *chain;
    *chain = entry;
    return entry->data;
}
