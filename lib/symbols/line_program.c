#include "symbols/line_program.h"

#include <dwarf.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

/* After reading past the end, it is `broken` and gives zeros. */
struct line_reader {
    const uint8_t *at, *end;
    bool broken;
    const struct tf_line_program *program;
};

struct file_entry {
    const char *path;
    uint64_t directory;
};

static uint64_t take_bytes(struct line_reader *reader, size_t size)
{
    uint64_t value = 0;
    if ((reader->broken |= size > (size_t)(reader->end - reader->at)))
        return 0;
    memcpy(&value, reader->at, MIN(size, sizeof value));
    reader->at += size;
    return value;
}

static uint64_t take_leb128(struct line_reader *reader)
{
    uint64_t value = 0, byte = 0x80;
    for (unsigned shift = 0; shift < 64 && (byte & 0x80); shift += 7)
        value |= ((byte = take_bytes(reader, 1)) & 0x7f) << shift;
    return value;
}

static int64_t take_signed_leb128(struct line_reader *reader)
{
    const uint8_t *start = reader->at;
    uint64_t value = take_leb128(reader);
    size_t bits = 7 * (size_t)(reader->at - start);
    return (int64_t)(bits && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value);
}

static const char *take_string(struct line_reader *reader)
{
    const char *text = (const char *)reader->at;
    take_bytes(reader, strnlen(text, (size_t)(reader->end - reader->at)) + 1);
    return reader->broken ? "" : text;
}

static const char *take_string_offset(struct line_reader *reader)
{
    uint64_t offset = take_bytes(reader, reader->program->offset_size);
    const Elf_Data *strings = reader->program->strings;
    if (strings && offset < strings->d_size &&
        memchr((const char *)strings->d_buf + offset, '\0', strings->d_size - offset))
        return (const char *)strings->d_buf + offset;
    reader->broken = true;
    return "";
}

static void take_field(struct line_reader *reader, uint64_t content, uint64_t form,
                       struct file_entry *entry)
{
    const char *text = NULL;
    uint64_t number = 0;
    if (form == DW_FORM_string)
        text = take_string(reader);
    else if (form == DW_FORM_line_strp)
        text = take_string_offset(reader);
    else if (form == DW_FORM_udata)
        number = take_leb128(reader);
    else if (form == DW_FORM_data1 || form == DW_FORM_data2 || form == DW_FORM_data16)
        number = take_bytes(reader, form == DW_FORM_data1 ? 1 : form == DW_FORM_data2 ? 2 : 16);
    else
        reader->broken = true;
    if (content == DW_LNCT_path)
        entry->path = text;
    else if (content == DW_LNCT_directory_index)
        entry->directory = number;
}

/* From DWARF 5 on, a table says which fields its entries have, and they count from 0. */
static struct file_entry take_described_table(struct line_reader *reader, uint64_t index)
{
    uint64_t field_count = take_bytes(reader, 1);
    struct line_reader fields = *reader;
    for (uint64_t i = 0; i < 2 * field_count; i++)
        take_leb128(reader);
    struct file_entry found = {0}, other;
    uint64_t count = take_leb128(reader);
    for (uint64_t i = 0; field_count && i < count && !reader->broken; i++) {
        struct line_reader field = fields;
        for (uint64_t n = 0; n < field_count; n++) {
            uint64_t content = take_leb128(&field);
            take_field(reader, content, take_leb128(&field), i == index ? &found : &other);
        }
    }
    return found;
}

static struct file_entry take_table(struct line_reader *reader, uint64_t index, bool of_files)
{
    if (reader->program->version >= 5)
        return take_described_table(reader, index);
    struct file_entry found = {0};
    for (uint64_t i = 1;; i++) {
        struct file_entry entry = {take_string(reader), 0};
        if (!entry.path[0])
            return found;
        if (of_files) {
            entry.directory = take_leb128(reader);
            take_leb128(reader); /* its time */
            take_leb128(reader); /* its size */
        }
        if (i == index)
            found = entry;
    }
}

bool tf_line_program_open(struct tf_line_program *program, const Elf_Data *lines,
                          const Elf_Data *strings, uint64_t offset)
{
    if (!lines || offset >= lines->d_size)
        return false;
    const uint8_t *bytes = lines->d_buf;
    struct line_reader reader = {bytes + offset, bytes + lines->d_size, false, program};
    *program = (struct tf_line_program){.strings = strings, .offset_size = 4};
    uint64_t length = take_bytes(&reader, 4);
    if (length == UINT32_MAX)
        length = take_bytes(&reader, program->offset_size = 8);
    if (length > (uint64_t)(reader.end - reader.at))
        return false;
    program->end = reader.end = reader.at + length;
    program->version = (uint8_t)take_bytes(&reader, 2);
    take_bytes(&reader, program->version >= 5 ? 2 : 0); /* the sizes of addresses and segments */
    length = take_bytes(&reader, program->offset_size);
    if (length > (uint64_t)(reader.end - reader.at))
        return false;
    program->code = reader.end = reader.at + length;
    program->instruction_size = (uint8_t)take_bytes(&reader, 1);
    take_bytes(&reader, program->version >= 4 ? 2 : 1); /* for VLIW, and the default of is_stmt */
    program->line_base = (int8_t)take_bytes(&reader, 1);
    program->line_range = (uint8_t)take_bytes(&reader, 1);
    program->opcode_base = (uint8_t)take_bytes(&reader, 1);
    program->opcode_lengths = reader.at;
    take_bytes(&reader, (size_t)program->opcode_base - 1);
    program->tables = reader.at;
    return !reader.broken && program->line_range && program->version >= 2 && program->version <= 5;
}

char *tf_line_program_file(const struct tf_line_program *program, uint64_t index)
{
    struct line_reader reader = {program->tables, program->code, false, program},
                       directories = reader;
    take_table(&reader, UINT64_MAX, false);
    struct file_entry file = take_table(&reader, index, true);
    if (reader.broken || !file.path)
        return NULL;
    const char *directory = take_table(&directories, file.directory, false).path;
    if (!directory || file.path[0] == '/')
        return strdup(file.path);
    char *name;
    return asprintf(&name, "%s/%s", directory, file.path) < 0 ? NULL : name;
}

/* This and run_instruction return whether the instruction completes a row. */
static bool run_extended(struct line_reader *reader, struct tf_line_row *row)
{
    uint64_t size = take_leb128(reader), opcode = take_bytes(reader, 1);
    uint64_t operand = take_bytes(reader, size - 1);
    if (opcode == DW_LNE_set_address)
        row->address = operand;
    return row->ends_sequence = opcode == DW_LNE_end_sequence;
}

static bool run_instruction(struct line_reader *reader, struct tf_line_row *row)
{
    const struct tf_line_program *program = reader->program;
    uint64_t opcode = take_bytes(reader, 1), unit = program->instruction_size;
    if (opcode >= program->opcode_base) {
        opcode -= program->opcode_base;
        row->address += unit * (opcode / program->line_range);
        row->line += (uint32_t)(program->line_base + (int)(opcode % program->line_range));
        return true;
    }
    switch (opcode) {
    case 0:
        return run_extended(reader, row);
    case DW_LNS_copy:
        return true;
    case DW_LNS_advance_pc:
        row->address += unit * take_leb128(reader);
        break;
    case DW_LNS_advance_line:
        row->line += (uint32_t)take_signed_leb128(reader);
        break;
    case DW_LNS_set_file:
        row->file = (uint32_t)take_leb128(reader);
        break;
    case DW_LNS_const_add_pc:
        row->address += unit * ((255U - program->opcode_base) / program->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += take_bytes(reader, 2);
        break;
    default:
        for (unsigned i = 0; i < program->opcode_lengths[opcode - 1]; i++)
            take_leb128(reader);
    }
    return false;
}

bool tf_line_program_step(const struct tf_line_program *program, struct tf_line_row *row)
{
    struct line_reader reader = {row->next, program->end, false, program};
    if (row->ends_sequence)
        *row = (struct tf_line_row){.file = 1, .line = 1};
    while (!run_instruction(&reader, row) && !reader.broken)
        continue;
    row->next = reader.at;
    return !reader.broken;
}
