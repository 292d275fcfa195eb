/* Finds the separate debug file of a module on this machine, by its build id or its debug link.
 *
 * libdwfl has this search, but cannot keep to the flush's limits (elfutils 0.188):
 * - Given a build id, it ends by asking the servers in DEBUGINFOD_URLS, which many distributions
 *   set. Only changing the program's environment would stop that.
 * - If the build id is withheld, it maps the whole debug file for its CRC: 20 MiB of resident
 * memory with 50,000 functions of C++, of the 24 MiB that a flush may use.
 * - dwfl_module_getdwarf unpacks compressed sections before their size can be checked. */
#ifndef TF_SYMBOLS_DEBUG_FILE_H
#define TF_SYMBOLS_DEBUG_FILE_H

#include <libelf.h>

/* Looks where gdb does. `path` is that of `elf`. Returns null if there is none that matches. */
Elf *tf_debug_file_open(Elf *elf, const char *path);

#endif
