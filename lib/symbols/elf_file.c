#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"
#define MAX_BUILD_ID 64

Elf *tf_elf_open(const char *path, const char **error)
{
    /* The path may come from a damaged image: a pipe of that name must not block. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0) {
        *error = strerror(errno);
        return NULL;
    }
    struct stat status;
    Elf *elf = NULL;
    elf_version(EV_CURRENT);
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    /* Without a descriptor, only a mapped file has contents. Others are of no use here: releasing
     * their pages would wipe them. */
    bool is_elf = elf && elf_kind(elf) == ELF_K_ELF;
    bool mapped = is_elf && elf_cntl(elf, ELF_C_FDDONE) == 0 && elf_rawfile(elf, NULL);
    close(fd);
    if (mapped)
        return elf;
    elf_end(elf);
    *error = is_elf ? "it cannot be mapped" : "not an ELF file";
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

/* What a debug file must have to belong to a module: its build id, or else this checksum. */
struct identity {
    const uint8_t *build_id;
    ssize_t size;
    GElf_Word crc;
};

static Elf *open_matching(const char *path, const struct identity *identity)
{
    const char *error;
    Elf *elf = tf_elf_open(path, &error);
    if (!elf)
        return NULL;
    bool matches;
    if (identity->size > 0) {
        matches = tf_elf_has_build_id(elf, identity->build_id, (size_t)identity->size);
    } else {
        size_t size;
        const char *bytes = elf_rawfile(elf, &size);
        matches = bytes && crc32_z(0, (const Bytef *)bytes, size) == identity->crc;
        tf_elf_release_pages(elf);
    }
    /* A debug link can have the name of the stripped file itself. */
    if (matches &&
        (tf_elf_section(elf, SHT_SYMTAB, NULL) || tf_elf_section(elf, SHT_PROGBITS, ".debug_info")))
        return elf;
    elf_end(elf);
    return NULL;
}

static Elf *open_by_build_id(const struct identity *identity)
{
    if (identity->size < 2 || identity->size > MAX_BUILD_ID)
        return NULL;
    char hex[2 * MAX_BUILD_ID + 1];
    for (ssize_t i = 0; i < identity->size; i++)
        snprintf(hex + 2 * i, 3, "%02x", identity->build_id[i]);
    char path[sizeof hex + 64];
    snprintf(path, sizeof path, DEBUG_ROOT "/.build-id/%.2s/%s.debug", hex, hex + 2);
    return open_matching(path, identity);
}

Elf *tf_elf_open_debug_file(Elf *elf, const char *path)
{
    struct identity identity = {0};
    identity.size = dwelf_elf_gnu_build_id(elf, (const void **)&identity.build_id);
    Elf *debug = open_by_build_id(&identity);
    const char *link = dwelf_elf_gnu_debuglink(elf, &identity.crc);
    char *directory = debug || !link ? NULL : realpath(path, NULL);
    if (!directory)
        return debug;
    *strrchr(directory, '/') = '\0';

    static const char *const places[][2] = {{"", ""}, {"", "/.debug"}, {DEBUG_ROOT, ""}};
    for (size_t i = 0; !debug && i < sizeof places / sizeof *places; i++) {
        char candidate[PATH_MAX];
        if (snprintf(candidate, sizeof candidate, "%s%s%s/%s", places[i][0], directory,
                     places[i][1], link) < PATH_MAX)
            debug = open_matching(candidate, &identity);
    }
    free(directory);
    return debug;
}

void tf_elf_release_pages(Elf *elf)
{
    size_t size;
    char *bytes = elf_rawfile(elf, &size);
    if (bytes)
        madvise(bytes, size, MADV_DONTNEED);
}
