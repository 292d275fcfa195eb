#include "loader/code.h"

#include <limits.h>
#include <string.h>

#include "base/segment.h"
#include "base/system.h"
#include "loader/scan.h"
#include "process/address_cache.h"

#define TABLE_SETS 64U
#define NO_TABLE 1U

/* From a tf_loaded that is known to be mapped still, to its unwind table or NO_TABLE. */
static struct tf_address_cache_set tables[TABLE_SETS];

/* The latest mapping that turned out to be no module. Two threads may mix theirs up: then some
 * addresses go without a name. */
static struct {
    uintptr_t low, high;
    uint64_t unloads;
} foreign;

struct maps_line {
    uintptr_t low, high, offset, inode;
    const char *path;
};

/* Also skips the rest of the field, and the separators after it. */
static uintptr_t take_number(const char **text)
{
    uintptr_t number = 0;
    const char *at = *text;
    for (; (*at >= '0' && *at <= '9') || (*at >= 'a' && *at <= 'f'); at++)
        number = number * 16 + (uintptr_t)(*at <= '9' ? *at - '0' : *at - 'a' + 10);
    if (at != *text && *at == '-')
        at++;
    else
        at += strcspn(at, " ");
    *text = at + strspn(at, " ");
    return number;
}

/* "LOW-HIGH PERMISSIONS OFFSET DEVICE INODE PATH". Inodes are only compared, so any base does. */
static struct maps_line parse(const char *line)
{
    uintptr_t fields[6];
    for (unsigned i = 0; i < 6; i++)
        fields[i] = take_number(&line);
    return (struct maps_line){fields[0], fields[1], fields[3], fields[5], line};
}

/* Finds the mapping of `address`, whose path is then in `text`. Returns where the start of its file
 * is mapped, or 0. */
static uintptr_t find_mapping(uintptr_t address, struct maps_line *found, char *text, size_t size)
{
    long file = tf_open_file("/proc/thread-self/maps", O_RDONLY);
    struct maps_line first = {0}, mapping = {0};
    size_t filled = 0;
    while (file >= 0 && mapping.high <= address) {
        long got = TF_SYSCALL(SYS_read, file, text + filled, size - filled);
        if (got <= 0)
            break;
        filled += (size_t)got;
        char *line = text, *end;
        while (mapping.high <= address && (end = memchr(line, '\n', filled))) {
            *end = '\0';
            mapping = parse(line);
            /* In a small file, a later segment may start in the first page too. */
            if (!mapping.offset && (mapping.inode != first.inode || !mapping.inode))
                first = mapping;
            filled -= (size_t)(end + 1 - line);
            line = end + 1;
        }
        if (mapping.high <= address)
            memmove(text, line, filled);
    }
    if (file >= 0)
        TF_SYSCALL(SYS_close, file);
    if (address < mapping.low || address >= mapping.high)
        return 0;
    *found = mapping;
    bool is_file = mapping.inode || strcmp(mapping.path, "[vdso]") == 0;
    return is_file && first.inode == mapping.inode ? first.low : 0;
}

/* What the dynamic linker would say of the file at `base`. False if that is no module. */
static bool read_headers(uintptr_t base, struct dl_phdr_info *info, uintptr_t *table)
{
    const ElfW(Ehdr) *file = (const ElfW(Ehdr) *)base;
    if (!base || !tf_is_readable(base) || memcmp(file->e_ident, ELFMAG, SELFMAG) != 0 ||
        file->e_phoff + file->e_phnum * sizeof(ElfW(Phdr)) > 4096)
        return false;
    info->dlpi_phdr = (const ElfW(Phdr) *)(base + file->e_phoff);
    info->dlpi_phnum = file->e_phnum;
    bool placed = false;
    for (unsigned i = 0; i < file->e_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && !placed) {
            info->dlpi_addr = base - (segment->p_vaddr - segment->p_offset);
            placed = true;
        }
        if (segment->p_type == PT_GNU_EH_FRAME && placed)
            *table = info->dlpi_addr + segment->p_vaddr;
    }
    return placed;
}

static struct tf_code ask_kernel(uintptr_t address)
{
    struct tf_code code = {NULL, 0};
    uint64_t unloads = tf_unload_count();
    if (address >= TF_LOAD(foreign.low) && address < TF_LOAD(foreign.high) &&
        unloads == TF_LOAD(foreign.unloads))
        return code;
    char text[2 * PATH_MAX];
    struct maps_line mapping = {0};
    struct dl_phdr_info info = {0};
    if (read_headers(find_mapping(address, &mapping, text, sizeof text), &info, &code.table)) {
        info.dlpi_name = mapping.path;
        code.loaded = tf_modules_notice(&info);
    } else if (mapping.high) {
        TF_STORE(foreign.low, mapping.low);
        TF_STORE(foreign.high, mapping.high);
        TF_STORE(foreign.unloads, unloads);
    }
    return code;
}

/* Reading all mappings takes milliseconds, and a build id says as well that a module is still in
 * its place. The executable always is. The kernel may not name it, if it has moved its code to
 * anonymous huge pages. */
static bool is_still_mapped(const struct tf_module *module, uintptr_t *table)
{
    struct dl_phdr_info info;
    if (!read_headers(module->low, &info, table))
        return false;
    size_t size = 0;
    const void *id =
        module->is_program ? NULL : tf_object_note(&info, "GNU", NT_GNU_BUILD_ID, &size);
    return module->is_program ||
           (id && size == module->build_id_size && memcmp(id, module->build_id, size) == 0);
}

struct tf_code tf_code_at(uintptr_t address)
{
    struct tf_code code = {tf_loaded_at(address), 0};
    if (code.loaded)
        code.table = tf_address_cache_find(tables, TABLE_SETS,
                                           tf_address_cache_key((uintptr_t)code.loaded, 0));
    if (!code.table) {
        if (!code.loaded || !is_still_mapped(&code.loaded->module, &code.table))
            code = ask_kernel(address);
        if (code.loaded)
            tf_address_cache_add(tables, TABLE_SETS,
                                 tf_address_cache_key((uintptr_t)code.loaded, 0),
                                 code.table ? code.table : NO_TABLE);
    }
    if (code.table == NO_TABLE)
        code.table = 0;
    return code;
}
