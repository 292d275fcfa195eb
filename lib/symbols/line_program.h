/* Reads a DWARF line program in place: the file table in its header, and its rows one at a time.
 * The rest of DWARF, and unpacking compressed sections, is left to libdw.
 *
 * libdw cannot do this within the 24 MiB that a flush may use. It decodes all rows of a unit at
 * once, at about 110 bytes each, and in elfutils 0.188 does so even to name a file
 * (dwarf_decl_file, dwarf_getsrcfiles, dwarf_next_lines). That is 5 MiB for a short file that uses
 * <regex>, and 21 MiB for the unit of 50,000 functions in bench/footprint.py. Working a unit at a
 * time does not help, since one unit is too much. */
#ifndef TF_SYMBOLS_LINE_PROGRAM_H
#define TF_SYMBOLS_LINE_PROGRAM_H

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

struct tf_line_program {
    const Elf_Data *strings;
    const uint8_t *opcode_lengths, *tables, *code, *end;
    uint8_t version, offset_size;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
};

/* A row of the line table, and where the program goes on after it. */
struct tf_line_row {
    const uint8_t *next;
    uint64_t address;
    uint32_t file, line;
    bool ends_sequence;
};

/* `lines` and `strings` are .debug_line and .debug_line_str, uncompressed, or null. False if the
 * header at `offset` is broken. */
bool tf_line_program_open(struct tf_line_program *program, const Elf_Data *lines,
                          const Elf_Data *strings, uint64_t offset);

/* File number `index` with its directory, as text to free. Null if the table is broken or uses an
 * encoding that gcc and clang do not. */
char *tf_line_program_file(const struct tf_line_program *program, uint64_t index);

/* Moves on to the next row. False at the end. Start with `next` at `code`, and `ends_sequence`. */
bool tf_line_program_step(const struct tf_line_program *program, struct tf_line_row *row);

#endif
