/* Maps an ELF file or its separate debug file, and reads what libelf has no single call for. */
#ifndef TF_SYMBOLS_ELF_FILE_H
#define TF_SYMBOLS_ELF_FILE_H

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

/* Returns null on failure, with the reason in `*error`. The file is mapped and holds no
 * descriptor; elf_end closes it. */
Elf *tf_elf_open(const char *path, const char **error);

/* The debug file of `elf`, which is at `path`, or null. Looks on this machine where gdb does, by
 * build id or debug link, and in the cache of debuginfod's client.
 *
 * libdwfl has this search, but cannot keep to the flush's limits (elfutils 0.188):
 * - Given a build id, it ends by asking the servers in DEBUGINFOD_URLS, which many distributions
 *   set. Only changing the program's environment would stop that.
 * - If the build id is withheld, it maps the whole debug file for its CRC: 20 MiB of resident
 *   memory with 50,000 functions of C++, of the 24 MiB that a flush may use.
 * - dwfl_module_getdwarf unpacks compressed sections before their size can be checked. */
Elf *tf_debug_file_open(Elf *elf, const char *path);

/* Compares the first `size` bytes of the build id. */
bool tf_elf_has_build_id(Elf *elf, const uint8_t *build_id, size_t size);

/* The first section of this type, and of this name unless that is null. */
Elf_Scn *tf_elf_section(Elf *elf, uint32_t type, const char *name);

/* The bytes that its compressed sections take once they are read. */
uint64_t tf_elf_uncompressed_size(Elf *elf);

/* The start of the function around `address` by .eh_frame_hdr, which stripping leaves in
 * place; or `address` if there is none. `*end` is where the next starts, or else `address`. */
uint64_t tf_elf_function_start(Elf *elf, uint64_t address, uint64_t *end);

/* Takes the pages that were read out of the process's resident memory. */
void tf_elf_release_pages(Elf *elf);

#endif
