#include "hooks/lock/futex.h"

#include <linux/futex.h>
#include <pthread.h>
#include <unistd.h>

#include "base/next.h"
#include "base/system.h"
#include "monitor/stacks/peek.h"
#include "process/module.h"

/* Of a plain lock's word: taken, and there may be waiters. */
#define CONTENDED 2U

/* Of __readers. */
#define WRITE_PHASE 1U
#define READER_SHIFT 3U
/* The most that __wrphase_futex and __writers_futex hold. */
#define RWLOCK_FUTEX_BITS 3U

#define LOCK_PI2 13U

#define IS(function) (address == (uintptr_t)(function))
#define RWLOCK_FIELD(name) offsetof(pthread_rwlock_t, __data.name)

TF_NEXT(syscall);

static bool takes_rwlock(uintptr_t address)
{
#if __GLIBC_PREREQ(2, 30)
    if (IS(pthread_rwlock_clockrdlock) || IS(pthread_rwlock_clockwrlock))
        return true;
#endif
    return IS(pthread_rwlock_rdlock) || IS(pthread_rwlock_wrlock) ||
           IS(pthread_rwlock_timedrdlock) || IS(pthread_rwlock_timedwrlock);
}

/* Their futexes can hold what a lock's does. */
static bool takes_no_lock(uintptr_t address)
{
    return IS(pthread_barrier_wait) || IS(pthread_join) || IS(tf_next_syscall());
}

/* Before glibc 2.34 these are two libraries. */
static bool is_in_libc(uintptr_t address)
{
    const struct tf_loaded *loaded = tf_loaded_at(address);
    return loaded && (loaded == tf_loaded_at((uintptr_t)pthread_join) ||
                      loaded == tf_loaded_at((uintptr_t)getpid));
}

static uintptr_t rwlock_around(uintptr_t futex, uint32_t value)
{
    if (value > RWLOCK_FUTEX_BITS)
        return futex - RWLOCK_FIELD(__readers);
    uintptr_t start = futex - RWLOCK_FIELD(__wrphase_futex);
    return start % _Alignof(pthread_rwlock_t) ? futex - RWLOCK_FIELD(__writers_futex) : start;
}

static struct tf_lock_state state_of_mutex(uintptr_t address)
{
    struct __pthread_mutex_s mutex = {0};
    tf_peek(&mutex, address, sizeof mutex);
    uint32_t word = (uint32_t)mutex.__lock;
    /* A robust one and one that inherits priorities hold the owner in that word. */
    uint32_t owner = word & FUTEX_WAITERS ? word & FUTEX_TID_MASK : (uint32_t)mutex.__owner;
    bool is_ours = owner && owner <= FUTEX_TID_MASK >> 3 && tf_cpu_ns_of_thread((int)owner);
    return (struct tf_lock_state){word == CONTENDED || word & FUTEX_WAITERS, is_ours ? owner : 0,
                                  0};
}

bool tf_lock_of_call(const struct tf_system_call *call, const struct tf_stack_frame *frames,
                     unsigned count, struct tf_awaited_lock *lock)
{
    if (call->number != SYS_futex || !is_in_libc(call->pc))
        return false;
    uintptr_t futex = call->arguments[0];
    uint32_t operation = (uint32_t)call->arguments[1] & (uint32_t)FUTEX_CMD_MASK;
    uint32_t value = (uint32_t)call->arguments[2];
    bool in_mutex_lock = false;
    for (unsigned i = 0; i < count && is_in_libc(frames[i].pc); i++) {
        if (takes_no_lock(frames[i].function))
            return false;
        if (takes_rwlock(frames[i].function)) {
            *lock = (struct tf_awaited_lock){TF_LOCK_RWLOCK, rwlock_around(futex, value)};
            return true;
        }
        in_mutex_lock |= frames[i].function == (uintptr_t)pthread_mutex_lock;
    }
    *lock = (struct tf_awaited_lock){TF_LOCK_MUTEX, futex};
    if (in_mutex_lock || operation == FUTEX_LOCK_PI || operation == LOCK_PI2)
        return true;
    /* The other ways of taking a mutex end in a tail call, and so leave no frame to go by. */
    if (value != CONTENDED && !(value & FUTEX_WAITERS))
        return false;
    if (state_of_mutex(futex).owner)
        return true;
    lock->kind = TF_LOCK_LIBC;
    return operation == FUTEX_WAIT && value == CONTENDED;
}

struct tf_lock_state tf_state_of_lock(struct tf_awaited_lock lock)
{
    if (lock.kind != TF_LOCK_RWLOCK)
        return state_of_mutex(lock.address);
    pthread_rwlock_t rwlock = {0};
    tf_peek(&rwlock, lock.address, sizeof rwlock);
    uint32_t word = rwlock.__data.__readers,
             readers = word & WRITE_PHASE ? 0 : word >> READER_SHIFT;
    uint32_t writer = word & WRITE_PHASE ? (uint32_t)rwlock.__data.__cur_writer : 0;
    return (struct tf_lock_state){writer || readers, writer, readers};
}
