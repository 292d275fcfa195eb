#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/unwind_index.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define MAX_BUILD_ID 64
#define CRC_CHUNK ((size_t)1 << 20)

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

/* libdw reads the index too, but has no call that says where a function starts. */
uint64_t tf_elf_function_start(Elf *elf, uint64_t address, uint64_t *end)
{
    *end = address;
    size_t size, count = 0;
    const char *bytes = elf_rawfile(elf, &size);
    GElf_Phdr segment = {0};
    elf_getphdrnum(elf, &count);
    for (size_t i = 0; i < count && segment.p_type != PT_GNU_EH_FRAME; i++)
        gelf_getphdr(elf, (int)i, &segment);
    if (segment.p_type != PT_GNU_EH_FRAME || segment.p_offset > size)
        return address;
    const struct tf_unwind_index *index =
        tf_unwind_index_in(bytes + segment.p_offset, size - segment.p_offset);
    if (!index)
        return address;

    uint32_t before = tf_unwind_count_up_to(index, segment.p_vaddr, address);
    uint64_t start = before ? tf_unwind_start(index, segment.p_vaddr, before - 1) : address;
    /* The index has no sizes, and code without unwind tables is not in it. */
    Dwarf_CFI *tables = dwarf_getcfi_elf(elf);
    Dwarf_Frame *frame = NULL;
    bool covered = tables && dwarf_cfi_addrframe(tables, address, &frame) == 0;
    free(frame);
    dwarf_cfi_end(tables);
    if (covered)
        *end = tf_unwind_start(index, segment.p_vaddr, before);
    return covered ? start : address;
}

void tf_elf_release_pages(Elf *elf)
{
    size_t size;
    char *bytes = elf_rawfile(elf, &size);
    if (bytes)
        madvise(bytes, size, MADV_DONTNEED);
}

/* A chunk at a time, or all of the file would be resident at once. */
static GElf_Word crc_of(Elf *elf)
{
    size_t size = 0;
    const Bytef *bytes = (const Bytef *)elf_rawfile(elf, &size);
    uLong crc = 0;
    for (size_t at = 0; at < size; at += CRC_CHUNK) {
        crc = crc32_z(crc, bytes + at, MIN(size - at, CRC_CHUNK));
        tf_elf_release_pages(elf);
    }
    return (GElf_Word)crc;
}

/* A debug file has the build id of its module, or else the checksum in its debug link. */
static Elf *open_matching(const char *path, const uint8_t *id, ssize_t id_size, GElf_Word crc)
{
    const char *error;
    Elf *elf = tf_elf_open(path, &error);
    /* A debug link can have the name of the stripped file itself. */
    if (elf && (id_size > 0 ? tf_elf_has_build_id(elf, id, (size_t)id_size) : crc_of(elf) == crc) &&
        (tf_elf_section(elf, SHT_SYMTAB, NULL) || tf_elf_section(elf, SHT_PROGBITS, ".debug_info")))
        return elf;
    elf_end(elf);
    return NULL;
}

/* Where debuginfod-find has left it, if the user has run that. */
static bool name_cached(char path[PATH_MAX], const char *hex)
{
    static const char *const caches[][2] = {{"DEBUGINFOD_CACHE_PATH", ""},
                                            {"XDG_CACHE_HOME", "/debuginfod_client"},
                                            {"HOME", "/.cache/debuginfod_client"}};
    for (size_t i = 0; i < sizeof caches / sizeof *caches; i++) {
        const char *root = getenv(caches[i][0]);
        if (root && root[0])
            return snprintf(path, PATH_MAX, "%s%s/%s/debuginfo", root, caches[i][1], hex) <
                   PATH_MAX;
    }
    return false;
}

Elf *tf_debug_file_open(Elf *elf, const char *path)
{
    const uint8_t *id = NULL;
    ssize_t id_size = dwelf_elf_gnu_build_id(elf, (const void **)&id);
    GElf_Word crc = 0;
    const char *link = dwelf_elf_gnu_debuglink(elf, &crc);
    char hex[2 * MAX_BUILD_ID + 1], candidate[PATH_MAX];
    Elf *debug = NULL;
    if (id_size >= 2 && id_size <= MAX_BUILD_ID) {
        for (ssize_t i = 0; i < id_size; i++)
            sprintf(hex + 2 * i, "%02x", id[i]);
        sprintf(candidate, DEBUG_ROOT "/.build-id/%.2s/%s.debug", hex, hex + 2);
        debug = open_matching(candidate, id, id_size, crc);
        if (!debug && name_cached(candidate, hex))
            debug = open_matching(candidate, id, id_size, crc);
    }
    char *directory = debug || !link ? NULL : realpath(path, NULL);
    if (!directory)
        return debug;
    *strrchr(directory, '/') = '\0';

    static const char *const places[][2] = {{"", ""}, {"", "/.debug"}, {DEBUG_ROOT, ""}};
    for (size_t i = 0; !debug && i < sizeof places / sizeof *places; i++)
        if (snprintf(candidate, sizeof candidate, "%s%s%s/%s", places[i][0], directory,
                     places[i][1], link) < PATH_MAX)
            debug = open_matching(candidate, id, id_size, crc);
    free(directory);
    return debug;
}
