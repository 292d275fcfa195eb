#include "symbols/symbols.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "symbols/debug_file.h"
#include "symbols/demangle.h"
#include "symbols/elf_file.h"
#include "symbols/lines.h"
#include "symbols/names.h"
#include "symbols/plt.h"

/* Pages of the mapped file count as resident memory, and the kernel maps 64 KiB around each one
 * that is touched. So they are released at intervals. */
#define LOOKUPS_BETWEEN_RELEASES 128U
#define SYMBOLS_BETWEEN_RELEASES 8192U

enum kind {
    CODE,
    IFUNC,        /* its address is that of its resolver */
    ADDRESS_STUB, /* what the program takes for the function's address */
    CALL_STUB,    /* only calls go through it: "f@plt" */
};

struct function {
    uint64_t start;
    const char *mangled;
    uint32_t size;
    uint8_t kind;
    uint8_t order;       /* among the names of one address and kind, the lowest is shown */
    struct cache *cache; /* null until the function is looked up */
};

/* What has been worked out about a function so far. */
struct cache {
    char *name;                  /* null if it is the mangled one */
    struct tf_source definition; /* its file is null until it has been looked up */
    uint32_t last_line;
    bool has_last_line;
};

struct functions {
    struct function *at;
    size_t count;
};

struct tf_symbols {
    Elf *elf;
    Elf *debug;
    struct tf_lines *lines;
    bool tried_lines;
    bool stripped;
    bool has_fortran;
    bool limits_memory; /* tf_symbols_find keeps a cache only until the next lookup */
    bool out_of_memory;
    struct functions functions; /* by address */
    struct functions aliases;   /* the further names of those addresses */
    struct functions resolvers; /* those that compilers write for target_clones */
    struct function *transient; /* its cache is freed at the next lookup */
    struct tf_name_list names;
    size_t lookups;
};

static void add(struct tf_symbols *symbols, struct functions *list, struct function function)
{
    struct function *grown = tf_grow(list->at, list->count, sizeof function);
    if (!grown) {
        symbols->out_of_memory = true;
        return;
    }
    list->at = grown;
    list->at[list->count++] = function;
}

/* How many start at or before `address`. */
static size_t count_up_to(const struct functions *list, uint64_t address)
{
    size_t low = 0;
    for (size_t high = list->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (list->at[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int by_start_and_order(const void *a, const void *b)
{
    const struct function *x = a, *y = b;
    if (x->start != y->start)
        return x->start < y->start ? -1 : 1;
    if (x->kind != y->kind)
        return x->kind < y->kind ? -1 : 1;
    if (x->order != y->order)
        return x->order < y->order ? -1 : 1;
    return strcmp(x->mangled, y->mangled);
}

static void sort(struct functions *list)
{
    if (list->count)
        qsort(list->at, list->count, sizeof *list->at, by_start_and_order);
}

/* Prefers "read" to "__read", and "f" to "f.localalias". */
static uint8_t order_of(const GElf_Sym *entry, const char *name)
{
    return (uint8_t)((entry->st_size == 0) * 8 + (GELF_ST_BIND(entry->st_info) == STB_LOCAL) * 4 +
                     (name[0] == '_') * 2 + (GELF_ST_BIND(entry->st_info) == STB_WEAK));
}

static bool is_fortran_runtime(const char *name)
{
    return strncmp(name, "_gfortran_", 10) == 0 || strncmp(name, "_Fortran", 8) == 0;
}

/* Whether `symbol` is the first `length` bytes of `name` and then `suffix`. */
static bool is_with_suffix(const char *symbol, const char *name, size_t length, const char *suffix)
{
    return strncmp(symbol, name, length) == 0 && strcmp(symbol + length, suffix) == 0;
}

static void read_table(struct tf_symbols *symbols, Elf *elf, Elf_Scn *section)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym entry;
    if (!gelf_getshdr(section, &header))
        return;
    for (unsigned i = 0; gelf_getsym(data, (int)i, &entry); i++) {
        if (i % SYMBOLS_BETWEEN_RELEASES == 0)
            tf_elf_release_pages(elf);
        unsigned type = GELF_ST_TYPE(entry.st_info);
        const char *name = type == STT_FUNC || type == STT_GNU_IFUNC
                               ? elf_strptr(elf, header.sh_link, entry.st_name)
                               : NULL;
        if (!name || !name[0])
            continue;
        symbols->has_fortran |= is_fortran_runtime(name);
        /* An undefined function with an address is a stub that stands for it in this program. */
        uint8_t kind = entry.st_shndx == SHN_UNDEF ? ADDRESS_STUB : type == STT_FUNC ? CODE : IFUNC;
        struct function function = {entry.st_value,         name, (uint32_t)entry.st_size, kind,
                                    order_of(&entry, name), NULL};
        if (entry.st_value)
            add(symbols, &symbols->functions, function);
        if (entry.st_value && is_with_suffix(name, name, strcspn(name, "."), ".resolver"))
            add(symbols, &symbols->resolvers, function);
    }
    sort(&symbols->functions);
    tf_elf_release_pages(elf);
}

struct stub_search {
    struct tf_symbols *symbols;
    struct functions stubs;
};

/* The stub of an ifunc in this file has no symbol, and takes the names of that ifunc. */
static void add_stub(void *context, const struct tf_stub *stub)
{
    struct stub_search *search = context;
    const struct functions *all = &search->symbols->functions;
    struct function function = {stub->start, stub->symbol,
                                stub->size,  stub->is_address ? ADDRESS_STUB : CALL_STUB,
                                0,           NULL};
    if (stub->symbol)
        add(search->symbols, &search->stubs, function);
    for (size_t i = count_up_to(all, stub->resolver); i && all->at[i - 1].start == stub->resolver;
         i--) {
        const struct function *resolver = &all->at[i - 1];
        function.mangled = resolver->mangled;
        function.order = resolver->order;
        if (resolver->kind == IFUNC)
            add(search->symbols, &search->stubs, function);
    }
}

static void add_stubs(struct tf_symbols *symbols)
{
    struct stub_search search = {symbols, {0}};
    tf_plt_each(symbols->elf, add_stub, &search);
    for (size_t i = 0; i < search.stubs.count; i++)
        add(symbols, &symbols->functions, search.stubs.at[i]);
    free(search.stubs.at);
    sort(&symbols->functions);
}

/* Leaves one function at each address, and moves its other names to `aliases`. An ifunc has the
 * address of its resolver, but is no alias of it. */
static void separate_aliases(struct tf_symbols *symbols)
{
    struct functions *list = &symbols->functions;
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (!count || list->at[i].start != list->at[count - 1].start)
            list->at[count++] = list->at[i];
        else if (list->at[i].kind == list->at[count - 1].kind)
            add(symbols, &symbols->aliases, list->at[i]);
    }
    list->count = count;
}

static bool read_functions(struct tf_symbols *symbols)
{
    Elf *elf = symbols->elf;
    Elf_Scn *table = tf_elf_section(elf, SHT_SYMTAB, NULL);
    if (!table && symbols->debug)
        table = tf_elf_section(elf = symbols->debug, SHT_SYMTAB, NULL);
    if ((symbols->stripped = !table))
        table = tf_elf_section(elf = symbols->elf, SHT_DYNSYM, NULL);
    read_table(symbols, elf, table);
    add_stubs(symbols);
    separate_aliases(symbols);
    return !symbols->out_of_memory;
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
        symbols->debug = tf_debug_file_open(elf, path);
    if (read_functions(symbols))
        return symbols;
    tf_symbols_close(symbols);
    return NULL;
}

static void free_cache(struct function *function)
{
    if (!function || !function->cache)
        return;
    free(function->cache->name);
    free(function->cache);
    function->cache = NULL;
}

void tf_symbols_close(struct tf_symbols *symbols)
{
    if (!symbols)
        return;
    for (size_t i = 0; i < symbols->functions.count; i++)
        free_cache(&symbols->functions.at[i]);
    free(symbols->functions.at);
    free(symbols->aliases.at);
    free(symbols->resolvers.at);
    tf_names_clear(&symbols->names);
    tf_lines_close(symbols->lines);
    elf_end(symbols->debug);
    elf_end(symbols->elf);
    free(symbols);
}

bool tf_symbols_limit_memory(struct tf_symbols *symbols, uint64_t bytes)
{
    bool fits = tf_elf_uncompressed_size(symbols->debug ? symbols->debug : symbols->elf) <= bytes;
    symbols->tried_lines |= !fits;
    symbols->limits_memory = true;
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
    return symbols->functions.count;
}

static struct tf_lines *lines_of(struct tf_symbols *symbols)
{
    if (!symbols->tried_lines)
        symbols->lines = tf_lines_open(symbols->debug ? symbols->debug : symbols->elf);
    symbols->tried_lines = true;
    return symbols->lines;
}

/* The length of "f" in "f.avx2", if that is a version from target_clones; or else 0. */
static size_t clone_stem(const struct tf_symbols *symbols, const char *symbol)
{
    size_t length = strcspn(symbol, ".");
    for (size_t i = 0; symbol[length] && i < symbols->resolvers.count; i++)
        if (is_with_suffix(symbols->resolvers.at[i].mangled, symbol, length, ".resolver"))
            return strcmp(symbol + length, ".resolver") == 0 || strstr(symbol, "omp_") ? 0 : length;
    return 0;
}

/* The code that tells where a function is defined: for target_clones, one of its versions. */
static uint64_t code_of(const struct tf_symbols *symbols, const struct function *function)
{
    size_t length = strcspn(function->mangled, ".");
    bool has_versions = false;
    for (size_t i = 0; !function->mangled[length] && i < symbols->resolvers.count; i++)
        has_versions |= is_with_suffix(symbols->resolvers.at[i].mangled, function->mangled, length,
                                       ".resolver");
    for (size_t i = 0; has_versions && i < symbols->functions.count; i++) {
        const struct function *version = &symbols->functions.at[i];
        if (strncmp(version->mangled, function->mangled, length) == 0 &&
            strncmp(version->mangled + length, ".default", 8) == 0)
            return version->start;
    }
    return function->start;
}

static struct tf_source definition_of(struct tf_symbols *symbols, const struct function *function)
{
    struct tf_source *source = &function->cache->definition;
    if (!source->file)
        *source = lines_of(symbols)
                      ? tf_lines_definition(symbols->lines, code_of(symbols, function))
                      : (struct tf_source){"", 0};
    return *source;
}

static uint32_t last_line_of(struct tf_symbols *symbols, const struct function *function)
{
    struct cache *cache = function->cache;
    if (!cache->has_last_line && lines_of(symbols))
        cache->last_line = tf_lines_last(symbols->lines, code_of(symbols, function),
                                         definition_of(symbols, function));
    cache->has_last_line = true;
    return cache->last_line;
}

/* By the source file's suffix (.f, .F90, .for), or else by the module's runtime library. */
static bool is_fortran(struct tf_symbols *symbols, const struct function *function,
                       const char *symbol)
{
    if (!tf_may_be_fortran(symbol))
        return false;
    const char *suffix = strrchr(definition_of(symbols, function).file, '.');
    return suffix ? suffix[1] == 'f' || suffix[1] == 'F' : symbols->has_fortran;
}

/* Text to free, or null if the symbol is the name. */
static char *name_of(struct tf_symbols *symbols, const struct function *function)
{
    const char *symbol = function->mangled;
    size_t stem = clone_stem(symbols, symbol);
    char *plain = stem ? strndup(symbol, stem) : NULL;
    symbol = plain ? plain : symbol;
    char *name = tf_demangle(symbol, is_fortran(symbols, function, symbol)), *marked;
    if (function->kind == CALL_STUB && asprintf(&marked, "%s@plt", name ? name : symbol) >= 0) {
        free(name);
        name = marked;
    }
    if (!name)
        return plain;
    free(plain);
    return name;
}

static void describe(struct tf_symbols *symbols, struct function *function,
                     enum tf_symbols_query query, bool keep, struct tf_symbol *symbol)
{
    free_cache(symbols->transient);
    symbols->transient = keep || function->cache ? NULL : function;
    if (!keep && ++symbols->lookups % LOOKUPS_BETWEEN_RELEASES == 0) {
        tf_elf_release_pages(symbols->elf);
        tf_elf_release_pages(symbols->debug);
    }
    *symbol = (struct tf_symbol){.name = function->mangled,
                                 .mangled = function->mangled,
                                 .file = "",
                                 .start = function->start,
                                 .size = function->size,
                                 .is_stub = function->kind >= ADDRESS_STUB};
    if (!function->cache) {
        if (!(function->cache = calloc(1, sizeof *function->cache)))
            return;
        function->cache->name = name_of(symbols, function);
    }
    if (function->cache->name)
        symbol->name = function->cache->name;
    if (query == TF_SYMBOLS_DEFINITION || query == TF_SYMBOLS_EXTENT) {
        struct tf_source source = definition_of(symbols, function);
        symbol->file = source.file;
        symbol->line = source.line;
    }
    if (query == TF_SYMBOLS_EXTENT)
        symbol->last_line = last_line_of(symbols, function);
}

static void list_names(struct tf_symbols *symbols, const struct function *function)
{
    const struct functions *aliases = &symbols->aliases;
    const char *symbol = function->mangled;
    tf_names_add_symbol(&symbols->names, symbol, is_fortran(symbols, function, symbol));
    for (size_t i = count_up_to(aliases, function->start);
         i && aliases->at[i - 1].start == function->start; i--) {
        const char *alias = aliases->at[i - 1].mangled;
        tf_names_add_symbol(&symbols->names, alias, is_fortran(symbols, function, alias));
    }
    /* Only the debug information has the name of a Fortran program. */
    bool is_program = strcmp(symbol, "MAIN__") == 0 || strcmp(symbol, "_QQmain") == 0;
    const char *name = is_program && lines_of(symbols)
                           ? tf_lines_function_name(symbols->lines, function->start)
                           : NULL;
    if (name)
        tf_names_add_one(&symbols->names, name, symbol);
}

void tf_symbols_get(struct tf_symbols *symbols, size_t index, enum tf_symbols_query query,
                    struct tf_symbol *symbol)
{
    struct function *function = &symbols->functions.at[index];
    describe(symbols, function, query, false, symbol);
    tf_names_clear(&symbols->names);
    if (function->cache && function->kind != CALL_STUB)
        list_names(symbols, function);
    symbol->names = symbols->names.at;
    symbol->name_count = symbols->names.count;
}

bool tf_symbols_find(struct tf_symbols *symbols, uint64_t address, enum tf_symbols_query query,
                     struct tf_symbol *symbol)
{
    size_t after = count_up_to(&symbols->functions, address);
    if (!after)
        return false;
    struct function *function = &symbols->functions.at[after - 1];
    if (address != function->start && address - function->start >= function->size)
        return false;
    describe(symbols, function, query, !symbols->limits_memory, symbol);
    if (query == TF_SYMBOLS_STATEMENT && lines_of(symbols)) {
        struct tf_source source = tf_lines_statement(symbols->lines, address);
        symbol->file = source.file;
        symbol->line = source.line;
    }
    return true;
}
