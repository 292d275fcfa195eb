#include "monitor/stacks/peek.h"

#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/uio.h>

#include "base/segment.h"
#include "base/system.h"

#define BLOCK_SIZE 512U
#define BLOCKS 256U

static uintptr_t cached[BLOCKS];
static uint8_t blocks[BLOCKS][BLOCK_SIZE];

bool tf_calls_are_filtered(void)
{
    return TF_SYSCALL(SYS_prctl, PR_GET_SECCOMP, 0, 0, 0, 0) > 0;
}

/* Both ways stop at the first page that cannot be read. */
size_t tf_peek(void *into, uintptr_t address, size_t size)
{
    long got = -1;
    if (!tf_calls_are_filtered()) {
        struct iovec ours = {into, size}, theirs = {(void *)address, size};
        got = TF_SYSCALL(SYS_process_vm_readv, tf_tid(), &ours, 1, &theirs, 1, 0);
    } else {
        long file = tf_open_file("/proc/thread-self/mem", O_RDONLY);
        if (file >= 0) {
            got = TF_SYSCALL(SYS_pread64, file, into, size, address);
            TF_SYSCALL(SYS_close, file);
        }
    }
    return got > 0 ? (size_t)got : 0;
}

__attribute__((no_sanitize("address", "thread"))) size_t tf_peek_own_stack(uintptr_t *words,
                                                                           uintptr_t sp,
                                                                           size_t size)
{
    if (!tf_calls_are_filtered())
        return tf_peek(words, sp, size);
    /* A thread's variables lie at the top of its stack. What is above them may go at any time. */
    static _Thread_local char top __attribute__((tls_model("initial-exec")));
    uintptr_t end = sp + MIN(size, (uintptr_t)&top - sp), at = sp, page = TF_PAGE_SIZE;
    for (; at + sizeof at <= end && (at % page || tf_is_readable(at)); at += sizeof at)
        *words++ = *(const volatile uintptr_t *)at;
    return at - sp;
}

bool tf_peek_constant(void *into, uintptr_t address, size_t size)
{
    for (uint8_t *next = into; size;) {
        uintptr_t offset = address % BLOCK_SIZE, block = address - offset;
        size_t index = block / BLOCK_SIZE % BLOCKS, part = MIN(size, BLOCK_SIZE - offset);
        if (cached[index] != block)
            cached[index] = tf_peek(blocks[index], block, BLOCK_SIZE) == BLOCK_SIZE ? block : 0;
        if (!cached[index])
            return false;
        memcpy(next, blocks[index] + offset, part);
        next += part;
        address += part;
        size -= part;
    }
    return true;
}

void tf_peek_forget(void)
{
    memset(cached, 0, sizeof cached);
}
