/* Reads one name from the header of a DWARF line program. libdw would decode the whole program to
 * get at it, which for one unit of template-heavy C++ takes more memory than a flush may use. */
#ifndef TF_SYMBOLS_FILE_TABLE_H
#define TF_SYMBOLS_FILE_TABLE_H

#include <libelf.h>
#include <stdint.h>

/* Uncompressed; either may be null. */
struct tf_line_sections {
    const Elf_Data *lines;   /* .debug_line */
    const Elf_Data *strings; /* .debug_line_str */
};

/* File number `index` of the program at `offset`, with its directory, as text to free. Null if the
 * header is broken or uses an encoding that gcc and clang do not. */
char *tf_file_table_name(const struct tf_line_sections *sections, uint64_t offset, uint64_t index);

#endif
