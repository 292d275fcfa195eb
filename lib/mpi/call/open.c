#include "mpi/call/open.h"

#include <errno.h>

#include "base/system.h"
#include "buffer/tables.h"

TF_MPI_THREAD_LOCAL struct tf_thread_call *tf_mpi_own_call;

struct tf_waiting_table *tf_mpi_waiting_table(void)
{
    struct tf_header *header = tf_image();
    return header && header->sections[TF_SECTION_WAITING]
               ? (struct tf_waiting_table *)((char *)header + header->sections[TF_SECTION_WAITING])
               : NULL;
}

/* That of a thread which has ended, or null. */
static struct tf_thread_call *take_over(struct tf_waiting_table *table, uint32_t tid)
{
    char *image = (char *)tf_image();
    for (tf_ref ref = TF_ACQUIRE(table->calls); ref;) {
        struct tf_thread_call *open = (struct tf_thread_call *)(image + ref);
        uint32_t owner = TF_LOAD(open->tid);
        if ((owner == tid || TF_SYSCALL(SYS_tgkill, tf_image()->pid, owner, 0) == -ESRCH) &&
            TF_SWAP_IF(open->tid, owner, tid))
            return open;
        ref = open->next;
    }
    return NULL;
}

struct tf_thread_call *tf_mpi_claim_open_call(void)
{
    static struct tf_thread_call unseen;
    struct tf_waiting_table *table = tf_mpi_waiting_table();
    if (!table)
        return tf_mpi_own_call = &unseen;
    uint32_t tid = (uint32_t)tf_tid();
    struct tf_thread_call *open = take_over(table, tid);
    if (!open && (open = tf_table_alloc(sizeof *open, TF_NEED_REGION))) {
        open->tid = tid;
        tf_table_publish(&table->calls, open, &open->next);
    }
    if (!open)
        TF_STORE(table->lacks_calls, true);
    return tf_mpi_own_call = open ? open : &unseen;
}
