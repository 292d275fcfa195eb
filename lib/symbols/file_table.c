#include "symbols/file_table.h"

#include <dwarf.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* After reading past the end, it is `broken` and gives zeros. */
struct reader {
    const uint8_t *at, *end;
    bool broken;
    const Elf_Data *strings;
};

struct entry {
    const char *path;
    uint64_t directory;
};

static uint64_t take_bytes(struct reader *reader, size_t size)
{
    uint64_t value = 0;
    if ((reader->broken |= size > (size_t)(reader->end - reader->at)))
        return 0;
    memcpy(&value, reader->at, size < sizeof value ? size : sizeof value);
    reader->at += size;
    return value;
}

static uint64_t take_leb128(struct reader *reader)
{
    uint64_t value = 0, byte = 0x80;
    for (unsigned shift = 0; shift < 64 && (byte & 0x80); shift += 7)
        value |= ((byte = take_bytes(reader, 1)) & 0x7f) << shift;
    return value;
}

static const char *take_string(struct reader *reader)
{
    const char *text = (const char *)reader->at;
    take_bytes(reader, strnlen(text, (size_t)(reader->end - reader->at)) + 1);
    return reader->broken ? "" : text;
}

static const char *take_string_offset(struct reader *reader)
{
    uint64_t offset = take_bytes(reader, 4);
    const Elf_Data *strings = reader->strings;
    if (strings && offset < strings->d_size &&
        memchr((const char *)strings->d_buf + offset, '\0', strings->d_size - offset))
        return (const char *)strings->d_buf + offset;
    reader->broken = true;
    return "";
}

static void take_field(struct reader *reader, uint64_t content, uint64_t form, struct entry *entry)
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
static struct entry take_described_table(struct reader *reader, uint64_t index)
{
    uint64_t field_count = take_bytes(reader, 1);
    struct reader fields = *reader;
    for (uint64_t i = 0; i < 2 * field_count; i++)
        take_leb128(reader);
    struct entry found = {0}, other;
    uint64_t count = take_leb128(reader);
    for (uint64_t i = 0; field_count && i < count && !reader->broken; i++) {
        struct reader field = fields;
        for (uint64_t n = 0; n < field_count; n++) {
            uint64_t content = take_leb128(&field);
            take_field(reader, content, take_leb128(&field), i == index ? &found : &other);
        }
    }
    return found;
}

static struct entry take_plain_table(struct reader *reader, uint64_t index, bool of_files)
{
    struct entry found = {0};
    for (uint64_t i = 1;; i++) {
        struct entry entry = {take_string(reader), 0};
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

static struct entry take_table(struct reader *reader, uint64_t version, uint64_t index,
                               bool of_files)
{
    return version >= 5 ? take_described_table(reader, index)
                        : take_plain_table(reader, index, of_files);
}

char *tf_file_table_name(const struct tf_line_sections *sections, uint64_t offset, uint64_t index)
{
    if (!sections->lines || offset >= sections->lines->d_size)
        return NULL;
    const uint8_t *bytes = sections->lines->d_buf;
    struct reader reader = {bytes + offset, bytes + sections->lines->d_size, false,
                            sections->strings};
    bool is_64_bit = take_bytes(&reader, 4) == UINT32_MAX;
    uint64_t version = take_bytes(&reader, 2);
    if (is_64_bit || version < 2 || version > 5)
        return NULL;
    /* Sizes and parameters of the program, up to the count of its opcodes, and then their lengths.
     */
    take_bytes(&reader, version == 5 ? 11 : version == 4 ? 9 : 8);
    take_bytes(&reader, take_bytes(&reader, 1) - 1);

    struct reader directories = reader;
    take_table(&reader, version, UINT64_MAX, false);
    struct entry file = take_table(&reader, version, index, true);
    if (reader.broken || !file.path)
        return NULL;
    const char *directory = take_table(&directories, version, file.directory, false).path;
    if (!directory || file.path[0] == '/')
        return strdup(file.path);
    char *name;
    return asprintf(&name, "%s/%s", directory, file.path) < 0 ? NULL : name;
}
