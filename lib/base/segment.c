#include "base/segment.h"

#include <string.h>

#include "base/system.h"

struct address_search {
    uintptr_t address;
    struct dl_phdr_info *object;
};

struct tf_segment tf_segment_of(const struct dl_phdr_info *object, const ElfW(Phdr) * header)
{
    uintptr_t low = object->dlpi_addr + header->p_vaddr;
    return (struct tf_segment){low, low + header->p_memsz,
                               (header->p_flags & PF_R ? PROT_READ : 0) |
                                   (header->p_flags & PF_W ? PROT_WRITE : 0) |
                                   (header->p_flags & PF_X ? PROT_EXEC : 0)};
}

bool tf_object_holds(const struct dl_phdr_info *object, uintptr_t address)
{
    for (unsigned i = 0; i < object->dlpi_phnum; i++) {
        struct tf_segment segment = tf_segment_of(object, &object->dlpi_phdr[i]);
        if (object->dlpi_phdr[i].p_type == PT_LOAD && tf_segment_holds(&segment, address))
            return true;
    }
    return false;
}

static int take_if_holder(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    const struct address_search *search = context;
    if (!tf_object_holds(object, search->address))
        return 0;
    *search->object = *object;
    return 1;
}

bool tf_object_at(uintptr_t address, struct dl_phdr_info *object)
{
    return dl_iterate_phdr(take_if_holder, &(struct address_search){address, object});
}

const void *tf_object_note(const struct dl_phdr_info *object, const char *owner, unsigned type,
                           size_t *size)
{
    for (unsigned i = 0; i < object->dlpi_phnum; i++) {
        struct tf_segment rest = tf_segment_of(object, &object->dlpi_phdr[i]);
        while (object->dlpi_phdr[i].p_type == PT_NOTE &&
               rest.high - rest.low >= sizeof(ElfW(Nhdr))) {
            const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)rest.low;
            uintptr_t contents = (uintptr_t)(note + 1) + ((note->n_namesz + 3U) & ~3U);
            if ((rest.low = contents + ((note->n_descsz + 3U) & ~3U)) > rest.high)
                break;
            *size = note->n_descsz;
            if (note->n_type == type && note->n_namesz > strlen(owner) &&
                strcmp((const char *)(note + 1), owner) == 0)
                return (const void *)contents;
        }
    }
    return NULL;
}

bool tf_segment_set_writable(const struct tf_segment *segment, bool writable)
{
    uintptr_t page = segment->low & -TF_PAGE_SIZE;
    return TF_SYSCALL(SYS_mprotect, page, segment->high - page,
                      segment->protection | (writable ? PROT_WRITE : 0)) == 0;
}
