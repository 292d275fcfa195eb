#include "symbols/lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/sorted.h"
#include "symbols/demangle.h"
#include "symbols/elf_file.h"
#include "symbols/line_program.h"

/* libdw keeps all that it has read. It is started afresh after so many bytes of units. */
#define MAX_READ_BYTES (1U << 20)
#define MAX_NESTING 64
#define DIES_BETWEEN_RELEASES 16384U
#define ROWS_IN_PIECE 64U

/* The code from `low` up to `high`. `offset` is that of the DIE which describes it, or for a piece
 * of the line table its index in `first_rows`. */
struct code_range {
    uint64_t low, high;
    Dwarf_Off offset;
};

struct ranges {
    struct code_range *items;
    size_t count;
};

/* The calls that were inlined into a function are listed each before those inlined into it. */
struct inlined_call {
    const char *name;
    uint32_t defined;
    struct tf_source call;
    size_t first_range, end_range; /* in `call_ranges` */
    size_t next;                   /* the first that is not inside it */
};

struct tf_lines {
    Elf *elf;
    Dwarf *dwarf;
    const Elf_Data *programs, *strings;
    size_t read_bytes; /* of the units that `dwarf` has read */
    size_t dies_read;
    struct ranges units; /* clang leaves out .debug_aranges, so libdw cannot find them */

    /* The current unit: that of the latest lookup. */
    Dwarf_Off unit_offset;
    struct ranges functions;
    /* An index of its line table, built when first needed. A piece is ROWS_IN_PIECE rows or the end
     * of a sequence. Only its first row is kept, and decoding resumes from there. */
    bool has_pieces;
    struct tf_line_program program;
    struct ranges pieces;
    struct tf_line_row *first_rows;

    struct ranges inlined; /* the calls inlined into one function, for tf_lines_last */
    void *files;           /* a search tree of the names handed out */

    /* For tf_lines_frames: the function of the latest lookup. */
    Dwarf_Off calls_offset;
    struct inlined_call *calls;
    size_t call_count;
    struct ranges call_ranges;
};

static const struct tf_source unknown = {"", 0};

static bool add_range(struct ranges *ranges, struct code_range range)
{
    struct code_range *grown = tf_grow(ranges->items, ranges->count, sizeof range);
    if (!grown)
        return false;
    ranges->items = grown;
    ranges->items[ranges->count++] = range;
    return true;
}

static void add_ranges(struct ranges *ranges, Dwarf_Die *die)
{
    Dwarf_Addr base, low, high;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &low, &high)) > 0;)
        if (low && low < high) /* at 0 is code that the linker discarded */
            add_range(ranges, (struct code_range){low, high, dwarf_dieoffset(die)});
}

static int by_low(const void *a, const void *b)
{
    const struct code_range *x = a, *y = b;
    return tf_compare(x->low, y->low);
}

static void sort_ranges(struct ranges *ranges)
{
    if (ranges->count)
        qsort(ranges->items, ranges->count, sizeof *ranges->items, by_low);
}

static const struct code_range *find_range(const struct ranges *ranges, uint64_t address)
{
    size_t count = tf_count_up_to(ranges->items, ranges->count, sizeof *ranges->items, address);
    return count && address < ranges->items[count - 1].high ? &ranges->items[count - 1] : NULL;
}

/* dwarf_getfuncs would also walk every inlined call, which is most of a C++ unit. */
static void add_functions(struct tf_lines *lines, Dwarf_Die *parent, unsigned nesting)
{
    Dwarf_Die die;
    if (nesting > MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        if (++lines->dies_read % DIES_BETWEEN_RELEASES == 0)
            tf_elf_release_pages(lines->elf);
        switch (dwarf_tag(&die)) {
        case DW_TAG_subprogram:
            add_ranges(&lines->functions, &die);
            __attribute__((fallthrough));
        case DW_TAG_namespace:
        case DW_TAG_module:
        case DW_TAG_lexical_block:
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
            add_functions(lines, &die, nesting + 1);
            break;
        default:
            break;
        }
    } while (dwarf_siblingof(&die, &die) == 0);
}

static const Elf_Data *debug_section(Elf *elf, const char *name, const char *compressed_name)
{
    Elf_Scn *section = tf_elf_section(elf, SHT_PROGBITS, name);
    return elf_getdata(section ?: tf_elf_section(elf, SHT_PROGBITS, compressed_name), NULL);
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
    lines->programs = debug_section(elf, ".debug_line", ".zdebug_line");
    lines->strings = debug_section(elf, ".debug_line_str", ".zdebug_line_str");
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
    free(lines->pieces.items);
    free(lines->first_rows);
    free(lines->inlined.items);
    free(lines->calls);
    free(lines->call_ranges.items);
    tdestroy(lines->files, free);
    free(lines);
}

/* Makes the unit that holds `address` the current one. */
static bool select_unit(struct tf_lines *lines, uint64_t address, Dwarf_Die *unit)
{
    const struct code_range *range = lines ? find_range(&lines->units, address) : NULL;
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
        lines->has_pieces = false;
        add_functions(lines, unit, 0);
        sort_ranges(&lines->functions);
    }
    return true;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* Takes over `text`, which may be null. Equal texts become one pointer. Null without memory. */
static const char *intern(struct tf_lines *lines, char *text)
{
    char **kept = text ? tsearch(text, &lines->files, by_text) : NULL;
    if (!kept || *kept != text)
        free(text);
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the tree owns it
    return kept ? *kept : NULL;
}

/* Makes the path absolute, and interns it. */
static struct tf_source source_at(struct tf_lines *lines, Dwarf_Die *unit,
                                  const struct tf_line_program *program, uint64_t index, int line)
{
    char *name = tf_line_program_file(program, index), *file = name, *path = name;
    if (!name)
        return unknown;
    Dwarf_Attribute attribute;
    const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    /* The file has a relative directory in front already. */
    if (name[0] != '/' && directory && directory[0] == '/') {
        while (strncmp(file, "./", 2) == 0)
            file += 2;
        int length = asprintf(&path, "%s/%s", directory, file);
        free(name);
        if (length < 0)
            return unknown;
    }
    const char *kept = intern(lines, path);
    return kept ? (struct tf_source){kept, line > 0 ? (uint32_t)line : 0} : unknown;
}

static bool read_number(Dwarf_Die *die, unsigned name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), number) == 0;
}

static bool open_program(const struct tf_lines *lines, Dwarf_Die *unit,
                         struct tf_line_program *program)
{
    Dwarf_Word offset;
    return read_number(unit, DW_AT_stmt_list, &offset) &&
           tf_line_program_open(program, lines->programs, lines->strings, offset);
}

static bool add_piece(struct tf_lines *lines, const struct tf_line_row *first, uint64_t high)
{
    size_t index = lines->pieces.count;
    struct tf_line_row *grown = tf_grow(lines->first_rows, index, sizeof *grown);
    if (!grown)
        return false;
    lines->first_rows = grown;
    grown[index] = *first;
    return add_range(&lines->pieces, (struct code_range){first->address, high, index});
}

/* Cuts the unit's line table into pieces, each of which can be decoded on its own. */
static void index_rows(struct tf_lines *lines, Dwarf_Die *unit)
{
    if (lines->has_pieces)
        return;
    lines->has_pieces = true;
    lines->pieces.count = 0;
    if (!open_program(lines, unit, &lines->program))
        return;
    struct tf_line_row row = {.next = lines->program.code, .ends_sequence = true}, first = row;
    bool discarded = false;
    for (unsigned count = 0; tf_line_program_step(&lines->program, &row); count++) {
        if (first.ends_sequence) /* linkers move the code that they discard to 0, -1 or -2 */
            discarded = row.address == 0 || row.address >= UINT64_MAX - 1;
        else if (!row.ends_sequence && count < ROWS_IN_PIECE)
            continue;
        else if (!discarded && first.address < row.address &&
                 !add_piece(lines, &first, row.address))
            break;
        first = row;
        count = 0;
    }
    sort_ranges(&lines->pieces);
}

/* A row, and the end of the code that it describes. */
struct statement {
    struct tf_line_row row, next;
};

/* Moves on to the row that covers `address`. False if the sequence ends first. */
static bool step_to(const struct tf_lines *lines, struct statement *statement, uint64_t address)
{
    while (statement->next.address <= address) {
        statement->row = statement->next;
        if (statement->row.ends_sequence ||
            !tf_line_program_step(&lines->program, &statement->next))
            return false;
    }
    return true;
}

static bool find_statement(const struct tf_lines *lines, uint64_t address,
                           struct statement *statement)
{
    const struct code_range *piece = find_range(&lines->pieces, address);
    if (!piece)
        return false;
    statement->row = statement->next = lines->first_rows[piece->offset];
    return step_to(lines, statement, address);
}

struct tf_source tf_lines_statement(struct tf_lines *lines, uint64_t address)
{
    Dwarf_Die unit;
    struct statement statement;
    if (!select_unit(lines, address, &unit))
        return unknown;
    index_rows(lines, &unit);
    return find_statement(lines, address, &statement)
               ? source_at(lines, &unit, &lines->program, statement.row.file,
                           (int)statement.row.line)
               : unknown;
}

struct tf_source tf_lines_entry(struct tf_lines *lines, uint64_t address)
{
    Dwarf_Die unit;
    struct statement before;
    if (!select_unit(lines, address, &unit))
        return unknown;
    index_rows(lines, &unit);
    const struct code_range *piece = find_range(&lines->pieces, address);
    const struct tf_line_row *row =
        find_statement(lines, address - 1, &before) && !before.next.ends_sequence ? &before.next
        : piece ? &lines->first_rows[piece->offset]
                : NULL;
    return row && row->address == address
               ? source_at(lines, &unit, &lines->program, row->file, (int)row->line)
               : tf_lines_statement(lines, address);
}

static struct tf_source declared_at(struct tf_lines *lines, Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Half version;
    struct tf_line_program program;
    int line;
    if (dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        (index == 0 && version < 5) || dwarf_decl_line(function, &line) != 0 ||
        !open_program(lines, &unit, &program))
        return unknown;
    return source_at(lines, &unit, &program, index, line);
}

static bool find_function(struct tf_lines *lines, uint64_t address, Dwarf_Die *unit,
                          Dwarf_Die *function)
{
    const struct code_range *range =
        select_unit(lines, address, unit) ? find_range(&lines->functions, address) : NULL;
    return range && dwarf_offdie(lines->dwarf, range->offset, function);
}

struct tf_source tf_lines_definition(struct tf_lines *lines, uint64_t address)
{
    Dwarf_Die unit, function;
    struct tf_source source =
        find_function(lines, address, &unit, &function) ? declared_at(lines, &function) : unknown;
    /* With line tables only, or split DWARF, functions have no DIEs. */
    return source.line ? source : tf_lines_statement(lines, address);
}

const char *tf_lines_function_name(struct tf_lines *lines, uint64_t address)
{
    Dwarf_Die unit, function;
    return find_function(lines, address, &unit, &function) ? dwarf_diename(&function) : NULL;
}

/* The search for a function's last line. */
struct extent {
    struct tf_lines *lines;
    Dwarf_Die unit;
    const char *file;
    uint32_t last;
    uint64_t known_file; /* the latest file number that was looked up, */
    bool is_own_file;    /* and whether it stands for `file` */
};

/* Takes `line` as the last so far, if it is later and in the function's own file. */
static void extend(struct extent *extent, uint64_t file, uint64_t line)
{
    struct tf_lines *lines = extent->lines;
    if (line <= extent->last)
        return;
    if (file != extent->known_file) /* paths are interned */
        extent->is_own_file =
            source_at(lines, &extent->unit, &lines->program, file, 0).file == extent->file;
    extent->known_file = file;
    if (extent->is_own_file)
        extent->last = (uint32_t)line;
}

/* Inlined code counts with the line of its call, not with its own. */
static void add_inlined_calls(struct extent *extent, Dwarf_Die *parent, unsigned nesting)
{
    Dwarf_Die die;
    if (nesting > MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        Dwarf_Word file, line;
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_lexical_block)
            add_inlined_calls(extent, &die, nesting + 1);
        if (tag != DW_TAG_inlined_subroutine)
            continue;
        add_ranges(&extent->lines->inlined, &die);
        if (read_number(&die, DW_AT_call_file, &file) && read_number(&die, DW_AT_call_line, &line))
            extend(extent, file, line);
    } while (dwarf_siblingof(&die, &die) == 0);
}

/* GCC lets the row of inlined code run on after that has ended, or begin before it. */
static bool touches_inlined(const struct tf_lines *lines, const struct statement *statement)
{
    return find_range(&lines->inlined, statement->row.address) ||
           find_range(&lines->inlined, statement->next.address - 1);
}

uint32_t tf_lines_last(struct tf_lines *lines, uint64_t address, struct tf_source definition)
{
    struct extent extent = {lines, .file = definition.file, .last = definition.line,
                            .known_file = UINT64_MAX};
    Dwarf_Die function;
    if (!definition.line || !find_function(lines, address, &extent.unit, &function))
        return 0;
    index_rows(lines, &extent.unit);
    if (!lines->pieces.count)
        return 0;
    lines->inlined.count = 0;
    add_inlined_calls(&extent, &function, 0);
    sort_ranges(&lines->inlined);
    Dwarf_Addr base, low, high;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(&function, at, &base, &low, &high)) > 0;) {
        struct statement statement;
        for (bool found = find_statement(lines, low, &statement);
             found && statement.row.address < high;
             found = step_to(lines, &statement, statement.next.address))
            if (statement.row.address >= low && !touches_inlined(lines, &statement))
                extend(&extent, statement.row.file, statement.row.line);
    }
    return extent.last;
}

static const char *inlined_name(struct tf_lines *lines, Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    const char *symbol =
        dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &attribute));
    char *name = symbol ? tf_demangle(symbol, false) : NULL;
    return intern(lines, name ?: strdup(dwarf_diename(call) ?: "(unnamed)")) ?: "";
}

static void index_calls(struct tf_lines *lines, Dwarf_Die *unit, Dwarf_Die *parent,
                        unsigned nesting)
{
    Dwarf_Die die;
    if (nesting > 2 * MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        if (dwarf_tag(&die) == DW_TAG_lexical_block)
            index_calls(lines, unit, &die, nesting + 1);
        if (dwarf_tag(&die) != DW_TAG_inlined_subroutine)
            continue;
        struct inlined_call *grown = tf_grow(lines->calls, lines->call_count, sizeof *grown);
        if (!grown)
            return;
        lines->calls = grown;
        struct inlined_call call = {inlined_name(lines, &die), .call = unknown,
                                    .first_range = lines->call_ranges.count};
        Dwarf_Word file, line;
        int defined;
        if (read_number(&die, DW_AT_call_file, &file) && read_number(&die, DW_AT_call_line, &line))
            call.call = source_at(lines, unit, &lines->program, file, (int)line);
        call.defined = dwarf_decl_line(&die, &defined) == 0 ? (uint32_t)defined : 0;
        add_ranges(&lines->call_ranges, &die);
        call.end_range = lines->call_ranges.count;
        size_t index = lines->call_count++;
        index_calls(lines, unit, &die, nesting + 1);
        call.next = lines->call_count;
        lines->calls[index] = call;
    } while (dwarf_siblingof(&die, &die) == 0);
}

static bool call_holds(const struct tf_lines *lines, const struct inlined_call *call,
                       uint64_t address)
{
    const struct code_range *ranges = lines->call_ranges.items;
    for (size_t i = call->first_range; i < call->end_range; i++)
        if (address >= ranges[i].low && address < ranges[i].high)
            return true;
    return false;
}

unsigned tf_lines_frames(struct tf_lines *lines, uint64_t address,
                         struct tf_source_frame frames[TF_MAX_SOURCE_FRAMES])
{
    Dwarf_Die unit, function;
    struct tf_source statement = tf_lines_statement(lines, address);
    bool has_calls = statement.file[0] && find_function(lines, address, &unit, &function);
    if (has_calls && lines->calls_offset != dwarf_dieoffset(&function)) {
        lines->calls_offset = dwarf_dieoffset(&function);
        lines->call_count = lines->call_ranges.count = 0;
        index_calls(lines, &unit, &function, 0);
    }
    unsigned depth = 0;
    frames[0] = (struct tf_source_frame){0};
    for (size_t i = 0, end = has_calls ? lines->call_count : 0; i < end;) {
        const struct inlined_call *call = &lines->calls[i++];
        if (!call_holds(lines, call, address)) {
            i = call->next;
            continue;
        }
        /* Beyond the limit, the innermost takes the last place. */
        if (depth + 1 < TF_MAX_SOURCE_FRAMES)
            frames[depth++].source = call->call;
        frames[depth] = (struct tf_source_frame){call->name, call->defined, unknown};
        end = call->next;
    }
    frames[depth].source = statement;
    return depth + 1;
}
