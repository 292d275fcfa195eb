/* Names, files and lines of the functions in one executable or shared library.
 *
 * Addresses are those in the file: an address in a process minus its module's bias. Debug
 * information comes from the file itself, or from a local file found by build id or debug link.
 * Nothing is fetched. One thread at a time may use a tf_symbols.
 *
 * libtracefit-flush exports these functions, for the recorder's filters and region rules. */
#ifndef TF_SYMBOLS_SYMBOLS_H
#define TF_SYMBOLS_SYMBOLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct tf_symbols;
struct tf_lines;

struct tf_symbol_name {
    const char *name, *mangled;
};

/* Its texts are never null, and last until the next lookup. */
struct tf_symbol {
    const char *name;    /* "solve(int)", "module::procedure" */
    const char *mangled; /* as in the symbol table */
    const char *file;    /* "" if unknown */
    uint32_t line;       /* 0 if unknown */
    uint32_t last_line;  /* 0 if unknown */
    uint64_t start;
    uint64_t size;
    bool is_stub; /* it only jumps to the function of that name */
    /* From tf_symbols_get: every name by which a filter may mean it. */
    const struct tf_symbol_name *names;
    size_t name_count;
};

/* How much a lookup fills in. */
enum tf_symbols_query {
    TF_SYMBOLS_NAME,       /* no file or line: much faster in a large program */
    TF_SYMBOLS_DEFINITION, /* where the function is defined */
    TF_SYMBOLS_EXTENT,     /* that, and its last line */
    TF_SYMBOLS_STATEMENT,  /* the line that the address itself belongs to */
};

#pragma GCC visibility push(default)

/* If `build_id_size` is not 0, a file with another build id is refused: it was rebuilt. Returns
 * null on failure, with a reason in `*error` that is not to be freed. */
struct tf_symbols *tf_symbols_open(const char *path, const uint8_t *build_id, size_t build_id_size,
                                   const char **error);
void tf_symbols_close(struct tf_symbols *symbols);

/* After this, tf_symbols_find caches nothing. Compressed debug information has to
 * be in memory as a whole. If that would take more than `bytes`, this returns false and files and
 * lines stay unknown. To be called before any lookup. */
bool tf_symbols_limit_memory(struct tf_symbols *symbols, uint64_t bytes);

/* Only exported functions have names: there is no symbol table, here or in a debug file. */
bool tf_symbols_stripped(const struct tf_symbols *symbols);

/* The function that holds `address`. False if there is none. */
bool tf_symbols_find(struct tf_symbols *symbols, uint64_t address, enum tf_symbols_query query,
                     struct tf_symbol *symbol);

/* Where the function around `address` starts, even if it has no name; or else `address`. */
uint64_t tf_symbols_start(const struct tf_symbols *symbols, uint64_t address);

/* The functions by rising address, one name for each address. `index` is below the count. */
size_t tf_symbols_count(const struct tf_symbols *symbols);
void tf_symbols_get(struct tf_symbols *symbols, size_t index, enum tf_symbols_query query,
                    struct tf_symbol *symbol);

#pragma GCC visibility pop

/* "NAME @ function:line", less what is not known. Returns text to free, or null. */
char *tf_site_name(const char *name, const struct tf_symbol *symbol);

/* Its debug information (symbols/lines.h), which lasts as long as it does; or null. */
struct tf_lines *tf_symbols_lines(struct tf_symbols *symbols);

#endif
