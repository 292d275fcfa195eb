#include "symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "symbols/elf_file.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define MAX_BUILD_ID 64
#define CRC_CHUNK ((size_t)1 << 20)

/* What a debug file must have to belong to a module: its build id, or else this checksum. */
struct identity {
    const uint8_t *build_id;
    ssize_t size;
    GElf_Word crc;
};

/* A chunk at a time, or all of the file would be resident at once. */
static GElf_Word crc_of(Elf *elf)
{
    size_t size = 0;
    const Bytef *bytes = (const Bytef *)elf_rawfile(elf, &size);
    uLong crc = 0;
    for (size_t at = 0; at < size; at += CRC_CHUNK) {
        crc = crc32_z(crc, bytes + at, size - at < CRC_CHUNK ? size - at : CRC_CHUNK);
        tf_elf_release_pages(elf);
    }
    return (GElf_Word)crc;
}

static Elf *open_matching(const char *path, const struct identity *identity)
{
    const char *error;
    Elf *elf = tf_elf_open(path, &error);
    if (!elf)
        return NULL;
    bool matches = identity->size > 0
                       ? tf_elf_has_build_id(elf, identity->build_id, (size_t)identity->size)
                       : crc_of(elf) == identity->crc;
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

Elf *tf_debug_file_open(Elf *elf, const char *path)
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
