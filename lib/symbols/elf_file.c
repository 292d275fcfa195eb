#include "symbols/elf_file.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Linkers put the section headers last. libelf takes a file that lacks them for a stripped one. */
static bool is_cut_short(Elf *elf)
{
    size_t size = 0;
    GElf_Ehdr header;
    elf_rawfile(elf, &size);
    return gelf_getehdr(elf, &header) && header.e_shnum &&
           (header.e_shoff > size ||
            size - header.e_shoff < (size_t)header.e_shnum * header.e_shentsize);
}

Elf *tf_elf_open(const char *path, const char **error)
{
    /* The path may come from a damaged image, and merely opening a device or a pipe has effects. */
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        *error = "not a regular file";
        return NULL;
    }
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0) {
        *error = strerror(errno);
        return NULL;
    }
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    /* Without a descriptor, only a mapped file has contents. Others are of no use here: releasing
     * their pages would wipe them. */
    bool is_elf = elf && elf_kind(elf) == ELF_K_ELF;
    bool mapped = is_elf && elf_cntl(elf, ELF_C_FDDONE) == 0 && elf_rawfile(elf, NULL);
    close(fd);
    if (mapped && !is_cut_short(elf))
        return elf;
    elf_end(elf);
    *error = mapped ? "it is cut short" : is_elf ? "it cannot be mapped" : "not an ELF file";
    return NULL;
}

bool tf_elf_has_build_id(Elf *elf, const uint8_t *build_id, size_t size)
{
    const void *own;
    return dwelf_elf_gnu_build_id(elf, &own) >= (ssize_t)size && memcmp(own, build_id, size) == 0;
}

Elf_Scn *tf_elf_section(Elf *elf, uint32_t type, const char *name)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != type)
            continue;
        const char *own = elf_strptr(elf, names, header.sh_name);
        if (!name || (own && strcmp(own, name) == 0))
            return section;
    }
    return NULL;
}

uint64_t tf_elf_uncompressed_size(Elf *elf)
{
    uint64_t size = 0;
    GElf_Chdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getchdr(section, &header))
            size += header.ch_size;
    return size;
}

/* .eh_frame_hdr, in the only encoding that linkers use. Addresses count from its start. libdw reads
 * it too, but has no call that says where a function starts. */
struct unwind_index {
    uint8_t version, frames_encoding, count_encoding, entry_encoding;
    int32_t frames;
    uint32_t count;
    struct {
        int32_t start, frame;
    } entries[];
};

uint64_t tf_elf_function_start(Elf *elf, uint64_t address)
{
    size_t size, count = 0;
    const char *bytes = elf_rawfile(elf, &size);
    GElf_Phdr segment = {0};
    elf_getphdrnum(elf, &count);
    for (size_t i = 0; i < count && segment.p_type != PT_GNU_EH_FRAME; i++)
        gelf_getphdr(elf, (int)i, &segment);
    if (segment.p_type != PT_GNU_EH_FRAME || segment.p_offset % _Alignof(struct unwind_index) ||
        segment.p_offset > size || size - segment.p_offset < sizeof(struct unwind_index))
        return address;
    const struct unwind_index *index = (const struct unwind_index *)(bytes + segment.p_offset);
    if (index->frames_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) ||
        index->count_encoding != DW_EH_PE_udata4 ||
        index->entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        index->count > (size - segment.p_offset - sizeof *index) / sizeof *index->entries)
        return address;

    uint64_t start = address;
    for (uint32_t low = 0, high = index->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        uint64_t candidate = segment.p_vaddr + (uint64_t)(int64_t)index->entries[middle].start;
        if (candidate <= address) {
            start = candidate;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    /* The index has no sizes, and code without unwind tables is not in it. */
    Dwarf_CFI *tables = dwarf_getcfi_elf(elf);
    Dwarf_Frame *frame = NULL;
    bool covered = tables && dwarf_cfi_addrframe(tables, address, &frame) == 0;
    free(frame);
    dwarf_cfi_end(tables);
    return covered ? start : address;
}

void tf_elf_release_pages(Elf *elf)
{
    size_t size;
    char *bytes = elf_rawfile(elf, &size);
    if (bytes)
        madvise(bytes, size, MADV_DONTNEED);
}
