/* The segments of a loaded executable or library, and writing to those that are read-only. */
#ifndef TF_BASE_SEGMENT_H
#define TF_BASE_SEGMENT_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>

/* libc's getpagesize, by a reserved name, which the program cannot have defined. */
extern int __getpagesize(void);
#define TF_PAGE_SIZE ((uintptr_t)__getpagesize())

struct tf_segment {
    uintptr_t low, high;
    int protection; /* as it was loaded */
};

/* The object with a segment that holds `address`. It takes the dynamic linker's lock. */
bool tf_object_at(uintptr_t address, struct dl_phdr_info *object);

struct tf_segment tf_segment_of(const struct dl_phdr_info *object, const ElfW(Phdr) * header);

static inline bool tf_segment_holds(const struct tf_segment *segment, uintptr_t address)
{
    return address - segment->low < segment->high - segment->low;
}

bool tf_object_holds(const struct dl_phdr_info *object, uintptr_t address);

/* The contents of its first ELF note of this owner and type, or null. Async-signal-safe. */
const void *tf_object_note(const struct dl_phdr_info *object, const char *owner, unsigned type,
                           size_t *size);

/* Adds the right to write, or puts back those that it had. Async-signal-safe. */
bool tf_segment_set_writable(const struct tf_segment *segment, bool writable);

#endif
