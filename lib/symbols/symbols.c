#include "symbols/symbols.h"

#include <stdlib.h>
#include <string.h>

#include "symbols/demangle.h"
#include "symbols/elf_file.h"
#include "symbols/lines.h"

struct function {
    uint64_t start;
    const char *mangled;
    uint32_t size;
    uint32_t rank;         /* among the names of one address, the lowest is shown */
    struct answer *answer; /* once it has been asked for */
};

struct answer {
    char *name;                  /* null if it is the mangled one */
    struct tf_source definition; /* its file is null until it has been looked up */
};

struct tf_symbols {
    Elf *elf;
    Elf *debug;
    struct tf_lines *lines;
    bool tried_lines;
    bool stripped;
    bool has_fortran;
    struct function *functions;
    size_t count;
};

static int by_start_and_rank(const void *a, const void *b)
{
    const struct function *x = a, *y = b;
    if (x->start != y->start)
        return x->start < y->start ? -1 : 1;
    if (x->rank != y->rank)
        return x->rank < y->rank ? -1 : 1;
    return strcmp(x->mangled, y->mangled);
}

/* Prefers "read" to "__read", and "f" to "f.localalias". */
static uint32_t rank_of(const GElf_Sym *entry, const char *name)
{
    return (entry->st_size == 0) * 8U + (GELF_ST_BIND(entry->st_info) == STB_LOCAL) * 4U +
           (name[0] == '_') * 2U + (GELF_ST_BIND(entry->st_info) == STB_WEAK);
}

static bool is_fortran_runtime(const char *name)
{
    return strncmp(name, "_gfortran_", 10) == 0 || strncmp(name, "_Fortran", 8) == 0;
}

static bool read_table(struct tf_symbols *symbols, Elf *elf, Elf_Scn *section)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !gelf_getshdr(section, &header))
        return true;
    size_t entries = data->d_size / gelf_fsize(elf, ELF_T_SYM, 1, EV_CURRENT);
    symbols->functions = calloc(entries + 1, sizeof *symbols->functions);
    if (!symbols->functions)
        return false;
    size_t count = 0;
    GElf_Sym entry;
    for (size_t i = 0; i < entries && gelf_getsym(data, (int)i, &entry); i++) {
        const char *name = elf_strptr(elf, header.sh_link, entry.st_name);
        unsigned type = GELF_ST_TYPE(entry.st_info);
        if (!name || !name[0] || (type != STT_FUNC && type != STT_GNU_IFUNC))
            continue;
        symbols->has_fortran |= is_fortran_runtime(name);
        /* An undefined function with an address is a stub that stands for it in this program. */
        if (entry.st_value)
            symbols->functions[count++] = (struct function){
                entry.st_value, name, (uint32_t)entry.st_size, rank_of(&entry, name), NULL};
    }
    qsort(symbols->functions, count, sizeof *symbols->functions, by_start_and_rank);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || symbols->functions[i].start != symbols->functions[symbols->count - 1].start)
            symbols->functions[symbols->count++] = symbols->functions[i];
    tf_elf_release_pages(elf);
    return true;
}

static bool read_functions(struct tf_symbols *symbols)
{
    Elf_Scn *table = tf_elf_section(symbols->elf, SHT_SYMTAB, NULL);
    if (table)
        return read_table(symbols, symbols->elf, table);
    if (symbols->debug && (table = tf_elf_section(symbols->debug, SHT_SYMTAB, NULL)))
        return read_table(symbols, symbols->debug, table);
    symbols->stripped = true;
    table = tf_elf_section(symbols->elf, SHT_DYNSYM, NULL);
    return !table || read_table(symbols, symbols->elf, table);
}

struct tf_symbols *tf_symbols_open(const char *path, const uint8_t *build_id, size_t build_id_size,
                                   const char **error)
{
    Elf *elf = tf_elf_open(path, error);
    if (!elf)
        return NULL;
    if (build_id_size && !tf_elf_has_build_id(elf, build_id, build_id_size)) {
        *error = "it has been rebuilt since the program started";
        elf_end(elf);
        return NULL;
    }
    *error = "out of memory";
    struct tf_symbols *symbols = calloc(1, sizeof *symbols);
    if (!symbols) {
        elf_end(elf);
        return NULL;
    }
    symbols->elf = elf;
    if (!tf_elf_section(elf, SHT_PROGBITS, ".debug_info"))
        symbols->debug = tf_elf_open_debug_file(elf, path);
    if (read_functions(symbols))
        return symbols;
    tf_symbols_close(symbols);
    return NULL;
}

void tf_symbols_close(struct tf_symbols *symbols)
{
    if (!symbols)
        return;
    for (size_t i = 0; i < symbols->count; i++) {
        if (symbols->functions[i].answer)
            free(symbols->functions[i].answer->name);
        free(symbols->functions[i].answer);
    }
    free(symbols->functions);
    tf_lines_close(symbols->lines);
    elf_end(symbols->debug);
    elf_end(symbols->elf);
    free(symbols);
}

bool tf_symbols_limit_memory(struct tf_symbols *symbols, uint64_t bytes)
{
    bool fits = tf_elf_uncompressed_size(symbols->debug ? symbols->debug : symbols->elf) <= bytes;
    symbols->tried_lines |= !fits;
    return fits;
}

bool tf_symbols_stripped(const struct tf_symbols *symbols)
{
    return symbols->stripped;
}

uint64_t tf_symbols_start(const struct tf_symbols *symbols, uint64_t address)
{
    return tf_elf_function_start(symbols->elf, address);
}

size_t tf_symbols_count(const struct tf_symbols *symbols)
{
    return symbols->count;
}

static struct tf_lines *lines_of(struct tf_symbols *symbols)
{
    if (!symbols->tried_lines)
        symbols->lines = tf_lines_open(symbols->debug ? symbols->debug : symbols->elf);
    symbols->tried_lines = true;
    return symbols->lines;
}

static struct tf_source definition_of(struct tf_symbols *symbols, const struct function *function)
{
    struct tf_source *source = &function->answer->definition;
    if (!source->file)
        *source = lines_of(symbols) ? tf_lines_definition(symbols->lines, function->start)
                                    : (struct tf_source){"", 0};
    return *source;
}

/* By the source file's suffix (.f, .F90, .for), or else by the module's runtime library. */
static bool is_fortran(struct tf_symbols *symbols, const struct function *function)
{
    if (!tf_may_be_fortran(function->mangled))
        return false;
    const char *suffix = strrchr(definition_of(symbols, function).file, '.');
    return suffix ? suffix[1] == 'f' || suffix[1] == 'F' : symbols->has_fortran;
}

void tf_symbols_get(struct tf_symbols *symbols, size_t index, enum tf_symbols_detail detail,
                    struct tf_symbol *symbol)
{
    struct function *function = &symbols->functions[index];
    *symbol = (struct tf_symbol){.name = function->mangled,
                                 .mangled = function->mangled,
                                 .file = "",
                                 .start = function->start,
                                 .size = function->size};
    if (!function->answer) {
        if (!(function->answer = calloc(1, sizeof *function->answer)))
            return;
        function->answer->name = tf_demangle(function->mangled, is_fortran(symbols, function));
    }
    if (function->answer->name)
        symbol->name = function->answer->name;
    if (detail != TF_SYMBOLS_NAME) {
        struct tf_source source = definition_of(symbols, function);
        symbol->file = source.file;
        symbol->line = source.line;
    }
}

bool tf_symbols_find(struct tf_symbols *symbols, uint64_t address, enum tf_symbols_detail detail,
                     struct tf_symbol *symbol)
{
    size_t after = 0;
    for (size_t left = symbols->count; left;) {
        size_t half = left / 2;
        if (symbols->functions[after + half].start <= address) {
            after += half + 1;
            left -= half + 1;
        } else {
            left = half;
        }
    }
    if (!after)
        return false;
    const struct function *function = &symbols->functions[after - 1];
    if (address != function->start && address - function->start >= function->size)
        return false;
    bool statement = detail == TF_SYMBOLS_STATEMENT;
    tf_symbols_get(symbols, after - 1, statement ? TF_SYMBOLS_NAME : detail, symbol);
    if (statement && lines_of(symbols)) {
        struct tf_source source = tf_lines_statement(symbols->lines, address);
        symbol->file = source.file;
        symbol->line = source.line;
    }
    return true;
}
