/* Interposes the allocator and mmap, to tell hooks/metric/heap.h what is taken and given back. Each
 * call is passed on as it is, and its result comes back as it is. So a call that passes us by, as
 * valloc does, or all of an allocator that comes first in the process, does no harm. */
#undef _FILE_OFFSET_BITS /* which would rename mmap */
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "arch/abi.h"
#include "base/next.h"
#include "hooks/metric/heap.h"

#define ALLOCATOR(X)                                                                               \
    X(aligned_alloc) X(calloc) X(free) X(malloc) X(memalign) X(posix_memalign) X(realloc) X(mmap)

#define DECLARE(name) __typeof__(name) *next_##name;
static void *first_malloc(size_t size);
static void first_free(void *block);

/* The two that are called most are never null, which spares them a test. */
static struct {
    ALLOCATOR(DECLARE)
} allocator = {.next_malloc = first_malloc, .next_free = first_free};

/* The first call comes before any constructor, and so before any thread. The dlsym of an older
 * glibc allocates, and copes if that fails. False meanwhile. */
__attribute__((noinline, cold)) static bool find_allocator(void)
{
    static bool is_under_way;
    if (is_under_way)
        return false;
    is_under_way = true;
#define FIND(name) allocator.next_##name = (__typeof__(name) *)tf_next(&(void *){0}, #name);
    ALLOCATOR(FIND)
    is_under_way = false;
    return true;
}

#define HAS(name) (TF_LIKELY(allocator.next_##name) || find_allocator())

static void *first_malloc(size_t size)
{
    return find_allocator() ? allocator.next_malloc(size) : NULL;
}

static void first_free(void *block)
{
    if (find_allocator())
        allocator.next_free(block);
}

__attribute__((constructor(101))) static void find_allocator_early(void)
{
    (void)HAS(mmap);
}

/* They have glibc's versions, but not as the default. So a call that was linked to glibc comes
 * here, and the linker does not see them: it would take them for the program's -ljemalloc, and drop
 * that.
 */
#define VERSIONED(name, version)                                                                   \
    __typeof__(name) passed_##name;                                                                \
    __asm__(".symver passed_" #name ", " #name "@" version)

VERSIONED(aligned_alloc, TF_C11_LIBC_VERSION);
VERSIONED(calloc, TF_FIRST_LIBC_VERSION);
VERSIONED(free, TF_FIRST_LIBC_VERSION);
VERSIONED(malloc, TF_FIRST_LIBC_VERSION);
VERSIONED(memalign, TF_FIRST_LIBC_VERSION);
VERSIONED(mmap, TF_FIRST_LIBC_VERSION);
VERSIONED(mmap64, TF_FIRST_LIBC_VERSION);
VERSIONED(posix_memalign, TF_FIRST_LIBC_VERSION);
VERSIONED(realloc, TF_FIRST_LIBC_VERSION);

/* Nearly all calls end in a jump to the allocator. */
#define TAKE(name, bytes, ...)                                                                     \
    (!HAS(name) ? NULL                                                                             \
     : TF_LIKELY(!tf_heap_is_due(bytes))                                                           \
         ? allocator.next_##name(__VA_ARGS__)                                                      \
         : tf_heap_note(allocator.next_##name(__VA_ARGS__), bytes, false))

__attribute__((noinline)) static void *noted_malloc(size_t size)
{
    return tf_heap_note(allocator.next_malloc(size), size, false);
}

TF_EXPORT __attribute__((aligned(64))) void *passed_malloc(size_t size)
{
    return TF_UNLIKELY(tf_heap_is_due(size)) ? noted_malloc(size) : allocator.next_malloc(size);
}

TF_EXPORT void *passed_calloc(size_t nmemb, size_t size)
{
    return TAKE(calloc, nmemb * size, nmemb, size);
}

TF_EXPORT void *passed_aligned_alloc(size_t alignment, size_t size)
{
    return TAKE(aligned_alloc, size, alignment, size);
}

TF_EXPORT void *passed_memalign(size_t alignment, size_t size)
{
    return TAKE(memalign, size, alignment, size);
}

TF_EXPORT void *passed_realloc(void *ptr, size_t size)
{
    tf_heap_forget(ptr);
    return TAKE(realloc, size, ptr, size);
}

TF_EXPORT int passed_posix_memalign(void **memptr, size_t alignment, size_t size)
{
    int error =
        HAS(posix_memalign) ? allocator.next_posix_memalign(memptr, alignment, size) : ENOMEM;
    if (!error && tf_heap_is_due(size))
        tf_heap_note(*memptr, size, false);
    return error;
}

TF_EXPORT __attribute__((aligned(64))) void passed_free(void *ptr)
{
    tf_heap_forget(ptr);
    allocator.next_free(ptr);
}

/* munmap is left alone: MPI libraries patch it, to know when registered memory goes. */
TF_EXPORT void *passed_mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
    void *memory = HAS(mmap) ? allocator.next_mmap(addr, len, prot, flags, fd, offset) : MAP_FAILED;
    if (memory == MAP_FAILED)
        return memory;
    tf_heap_forget_mappings(memory, len);
    bool takes = (flags & MAP_ANONYMOUS) && (prot & PROT_WRITE);
    return takes && tf_heap_is_due(len) ? tf_heap_note(memory, len, true) : memory;
}

TF_EXPORT __typeof__(mmap) passed_mmap64 __attribute__((alias("passed_mmap")));
