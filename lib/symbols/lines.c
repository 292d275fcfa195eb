#include "symbols/lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "symbols/elf_file.h"
#include "symbols/file_table.h"

/* libdw keeps all that it has read. It is started afresh after so many bytes of units. */
#define MAX_READ_BYTES (1U << 20)
#define MAX_NESTING 64

/* Code from `low` to `high` that the entry at `offset` describes. */
struct range {
    uint64_t low, high;
    Dwarf_Off offset;
};

struct ranges {
    struct range *items;
    size_t count, capacity;
};

struct tf_lines {
    Elf *elf;
    Dwarf *dwarf;
    struct tf_line_sections sections;
    size_t read_bytes;
    struct ranges units; /* clang leaves out .debug_aranges, so libdw cannot find them */
    Dwarf_Off unit_offset;
    struct ranges functions; /* of that unit */
    void *files;             /* a search tree of the names handed out */
};

static const struct tf_source unknown = {"", 0};

static void add_ranges(struct ranges *ranges, Dwarf_Die *die)
{
    Dwarf_Addr base, low, high;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &low, &high)) > 0;) {
        if (low == 0) /* code that the linker discarded */
            continue;
        if (ranges->count == ranges->capacity) {
            size_t capacity = 2 * ranges->capacity + 64;
            struct range *items = reallocarray(ranges->items, capacity, sizeof *items);
            if (!items)
                return;
            ranges->items = items;
            ranges->capacity = capacity;
        }
        ranges->items[ranges->count++] = (struct range){low, high, dwarf_dieoffset(die)};
    }
}

static int by_low(const void *a, const void *b)
{
    const struct range *x = a, *y = b;
    return (x->low > y->low) - (x->low < y->low);
}

static void sort_ranges(struct ranges *ranges)
{
    if (ranges->count)
        qsort(ranges->items, ranges->count, sizeof *ranges->items, by_low);
}

static const struct range *find_range(const struct ranges *ranges, uint64_t address)
{
    size_t low = 0, high = ranges->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ranges->items[middle].low <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < ranges->items[low - 1].high ? &ranges->items[low - 1] : NULL;
}

/* dwarf_getfuncs would also walk every inlined call, which is most of a C++ unit. */
static void add_functions(struct ranges *functions, Dwarf_Die *parent, unsigned nesting)
{
    Dwarf_Die die;
    if (nesting > MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        switch (dwarf_tag(&die)) {
        case DW_TAG_subprogram:
            add_ranges(functions, &die);
            __attribute__((fallthrough));
        case DW_TAG_namespace:
        case DW_TAG_module:
        case DW_TAG_lexical_block:
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
            add_functions(functions, &die, nesting + 1);
            break;
        default:
            break;
        }
    } while (dwarf_siblingof(&die, &die) == 0);
}

struct tf_lines *tf_lines_open(Elf *elf)
{
    struct tf_lines *lines = calloc(1, sizeof *lines);
    if (!lines || !(lines->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL))) {
        free(lines);
        return NULL;
    }
    lines->elf = elf;
    /* libdw has uncompressed them by now. */
    lines->sections.lines = elf_getdata(tf_elf_section(elf, SHT_PROGBITS, ".debug_line"), NULL);
    lines->sections.strings =
        elf_getdata(tf_elf_section(elf, SHT_PROGBITS, ".debug_line_str"), NULL);
    Dwarf_Die die;
    size_t count = 0;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;) {
        add_ranges(&lines->units, &die);
        if (++count % 32 == 0) /* the kernel maps many pages around each one touched */
            tf_elf_release_pages(elf);
    }
    sort_ranges(&lines->units);
    return lines;
}

void tf_lines_close(struct tf_lines *lines)
{
    if (!lines)
        return;
    dwarf_end(lines->dwarf);
    free(lines->units.items);
    free(lines->functions.items);
    tdestroy(lines->files, free);
    free(lines);
}

static bool enter_unit(struct tf_lines *lines, uint64_t address, Dwarf_Die *unit)
{
    const struct range *range = find_range(&lines->units, address);
    if (!range)
        return false;
    bool fresh = range->offset != lines->unit_offset;
    if (fresh && lines->read_bytes > MAX_READ_BYTES) {
        dwarf_end(lines->dwarf);
        lines->dwarf = dwarf_begin_elf(lines->elf, DWARF_C_READ, NULL);
        lines->read_bytes = 0;
        tf_elf_release_pages(lines->elf);
    }
    if (!dwarf_offdie(lines->dwarf, range->offset, unit))
        return false;
    if (fresh) {
        Dwarf_Off start = range->offset - dwarf_cuoffset(unit), end;
        if (dwarf_nextcu(lines->dwarf, start, &end, NULL, NULL, NULL, NULL) == 0)
            lines->read_bytes += end - start;
        lines->unit_offset = range->offset;
        lines->functions.count = 0;
        add_functions(&lines->functions, unit, 0);
        sort_ranges(&lines->functions);
    }
    return true;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(a, b);
}

static struct tf_source make_source(struct tf_lines *lines, Dwarf_Die *unit, const char *file,
                                    int line)
{
    if (!file)
        return unknown;
    Dwarf_Attribute attribute;
    const char *directory =
        file[0] == '/' ? NULL : dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    if (directory && directory[0] != '/') /* a relative one is in front already, or of no use */
        directory = NULL;
    while (directory && strncmp(file, "./", 2) == 0)
        file += 2;
    char *path;
    if (asprintf(&path, "%s%s%s", directory ? directory : "", directory ? "/" : "", file) < 0)
        return unknown;
    char **kept = tsearch(path, &lines->files, by_text);
    if (!kept || *kept != path)
        free(path);
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the tree owns it
    return kept ? (struct tf_source){*kept, line > 0 ? (uint32_t)line : 0} : unknown;
}

struct tf_source tf_lines_statement(struct tf_lines *lines, uint64_t address)
{
    Dwarf_Die unit;
    Dwarf_Line *row = enter_unit(lines, address, &unit) ? dwarf_getsrc_die(&unit, address) : NULL;
    int line;
    if (!row || dwarf_lineno(row, &line) != 0)
        return unknown;
    return make_source(lines, &unit, dwarf_linesrc(row, NULL, NULL), line);
}

static struct tf_source declaration(struct tf_lines *lines, Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index, program;
    Dwarf_Die unit;
    Dwarf_Half version;
    int line;
    if (dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        (index == 0 && version < 5) || dwarf_decl_line(function, &line) != 0 ||
        dwarf_formudata(dwarf_attr(&unit, DW_AT_stmt_list, &attribute), &program) != 0)
        return unknown;
    char *name = tf_file_table_name(&lines->sections, program, index);
    struct tf_source source = make_source(lines, &unit, name, line);
    free(name);
    return source;
}

struct tf_source tf_lines_definition(struct tf_lines *lines, uint64_t address)
{
    Dwarf_Die unit, function;
    if (!enter_unit(lines, address, &unit))
        return unknown;
    const struct range *range = find_range(&lines->functions, address);
    struct tf_source source = unknown;
    if (range && dwarf_offdie(lines->dwarf, range->offset, &function))
        source = declaration(lines, &function);
    /* With line tables only, or split DWARF, functions have no entries. */
    return source.line ? source : tf_lines_statement(lines, address);
}
