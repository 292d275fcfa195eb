#include "process/children.h"

#include <sys/mman.h>

#include "buffer/tables.h"

static uint64_t *count; /* in a page that all descendants share */
static bool counted;

void tf_children_init(void)
{
    long page = TF_SYSCALL(SYS_mmap, 0, sizeof *count, PROT_READ | PROT_WRITE,
                           MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    count = page < 0 ? NULL : (uint64_t *)page;
}

void tf_children_note_call(void)
{
    if (count && !TF_LOAD(counted) && !tf_image() &&
        !__atomic_exchange_n(&counted, true, __ATOMIC_RELAXED))
        TF_FETCH_ADD(*count, 1);
}

uint64_t tf_children_count(void)
{
    uint64_t children = count ? TF_LOAD(*count) : 0;
    TF_STORE(tf_buffer.header->limits[TF_LIMIT_FORKS], children);
    return children;
}
