#include "symbols/symbols.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/sorted.h"
#include "symbols/demangle.h"
#include "symbols/elf_file.h"
#include "symbols/lines.h"
#include "symbols/plt.h"

/* Pages of the mapped file count as resident memory, and the kernel maps 64 KiB around each one
 * that is touched. So they are released at intervals. */
#define LOOKUPS_BETWEEN_RELEASES 128U
#define SYMBOLS_BETWEEN_RELEASES 8192U

/* Identical code folding can give one address thousands of names. */
#define MAX_NAMES 256U

enum kind {
    CODE,
    IFUNC,        /* its address is that of its resolver */
    ADDRESS_STUB, /* what the program takes for the function's address */
    CALL_STUB,    /* only calls go through it: "f@plt" */
};

struct elf_function {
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
    struct elf_function *at;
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
    struct functions functions;             /* by address */
    struct functions aliases;               /* the further names of those addresses */
    struct functions resolvers;             /* those that compilers write for target_clones */
    struct functions stubs;                 /* while the file is opened */
    struct elf_function *transient;         /* its cache is freed at the next lookup */
    struct tf_symbol_name names[MAX_NAMES]; /* of the latest tf_symbols_get; it owns the texts */
    size_t name_count;
    size_t lookups;
};

static void add(struct tf_symbols *symbols, struct functions *list, struct elf_function function)
{
    struct elf_function *grown = tf_grow(list->at, list->count, sizeof function);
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
    return tf_count_up_to(list->at, list->count, sizeof *list->at, address);
}

static int by_start_and_order(const void *a, const void *b)
{
    const struct elf_function *x = a, *y = b;
    int order = tf_compare(x->start, y->start) ?: x->kind - y->kind ?: x->order - y->order;
    return order ?: strcmp(x->mangled, y->mangled);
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

static bool is_resolver(const char *symbol)
{
    return strcmp(strchrnul(symbol, '.'), ".resolver") == 0;
}

/* False if there is no such table. `elf` may be null. */
static bool read_table(struct tf_symbols *symbols, Elf *elf, uint32_t table_type)
{
    Elf_Scn *section = tf_elf_section(elf, table_type, NULL);
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym entry;
    if (!gelf_getshdr(section, &header))
        return false;
    for (unsigned i = 0; gelf_getsym(data, (int)i, &entry); i++) {
        if (i % SYMBOLS_BETWEEN_RELEASES == 0)
            tf_elf_release_pages(elf);
        unsigned type = GELF_ST_TYPE(entry.st_info);
        const char *name = type == STT_FUNC || type == STT_GNU_IFUNC
                               ? elf_strptr(elf, header.sh_link, entry.st_name)
                               : NULL;
        if (!name || !name[0])
            continue;
        symbols->has_fortran |=
            strncmp(name, "_gfortran_", 10) == 0 || strncmp(name, "_Fortran", 8) == 0;
        /* An undefined function with an address is a stub that stands for it in this program. */
        uint8_t kind = entry.st_shndx == SHN_UNDEF ? ADDRESS_STUB : type == STT_FUNC ? CODE : IFUNC;
        struct elf_function function = {entry.st_value,         name, (uint32_t)entry.st_size, kind,
                                        order_of(&entry, name), NULL};
        if (entry.st_value)
            add(symbols, &symbols->functions, function);
        if (entry.st_value && is_resolver(name))
            add(symbols, &symbols->resolvers, function);
    }
    sort(&symbols->functions);
    tf_elf_release_pages(elf);
    return true;
}

/* The stub of an ifunc in this file has no symbol, and takes the names of that ifunc. */
static void add_stub(void *context, const struct tf_stub *stub)
{
    struct tf_symbols *symbols = context;
    const struct functions *all = &symbols->functions;
    struct elf_function function = {stub->start, stub->symbol, stub->size,
                                    .kind = stub->is_address ? ADDRESS_STUB : CALL_STUB};
    if (stub->symbol)
        add(symbols, &symbols->stubs, function);
    for (size_t i = count_up_to(all, stub->resolver); i && all->at[i - 1].start == stub->resolver;
         i--) {
        const struct elf_function *resolver = &all->at[i - 1];
        function.mangled = resolver->mangled;
        function.order = resolver->order;
        if (resolver->kind == IFUNC)
            add(symbols, &symbols->stubs, function);
    }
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

struct tf_symbols *tf_symbols_open(const char *path, const uint8_t *build_id, size_t build_id_size,
                                   const char **error)
{
    Elf *elf = tf_elf_open(path, error);
    if (!elf)
        return NULL;
    bool rebuilt = build_id_size && !tf_elf_has_build_id(elf, build_id, build_id_size);
    *error = rebuilt ? "it has been rebuilt since the program started" : "out of memory";
    struct tf_symbols *symbols = rebuilt ? NULL : calloc(1, sizeof *symbols);
    if (!symbols) {
        elf_end(elf);
        return NULL;
    }
    symbols->elf = elf;
    if (!tf_elf_section(elf, SHT_PROGBITS, ".debug_info"))
        symbols->debug = tf_debug_file_open(elf, path);
    symbols->stripped =
        !read_table(symbols, elf, SHT_SYMTAB) && !read_table(symbols, symbols->debug, SHT_SYMTAB);
    if (symbols->stripped)
        read_table(symbols, elf, SHT_DYNSYM);
    tf_plt_each(elf, add_stub, symbols);
    for (size_t i = 0; i < symbols->stubs.count; i++)
        add(symbols, &symbols->functions, symbols->stubs.at[i]);
    free(symbols->stubs.at);
    sort(&symbols->functions);
    separate_aliases(symbols);
    if (!symbols->out_of_memory)
        return symbols;
    tf_symbols_close(symbols);
    return NULL;
}

static void free_cache(struct elf_function *function)
{
    if (!function || !function->cache)
        return;
    free(function->cache->name);
    free(function->cache);
    function->cache = NULL;
}

static void clear_names(struct tf_symbols *symbols)
{
    while (symbols->name_count)
        free((char *)symbols->names[--symbols->name_count].name);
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
    clear_names(symbols);
    tf_lines_close(symbols->lines);
    elf_end(symbols->debug);
    elf_end(symbols->elf);
    free(symbols);
}

bool tf_symbols_limit_memory(struct tf_symbols *symbols, uint64_t bytes)
{
    bool fits = tf_elf_uncompressed_size(symbols->debug ?: symbols->elf) <= bytes;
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
    uint64_t end;
    return tf_elf_function_start(symbols->elf, address, &end);
}

size_t tf_symbols_count(const struct tf_symbols *symbols)
{
    return symbols->functions.count;
}

struct tf_lines *tf_symbols_lines(struct tf_symbols *symbols)
{
    if (!symbols->tried_lines)
        symbols->lines = tf_lines_open(symbols->debug ?: symbols->elf);
    symbols->tried_lines = true;
    return symbols->lines;
}

/* Whether target_clones has made versions of the function that `symbol` names up to any dot. */
static bool has_versions(const struct tf_symbols *symbols, const char *symbol)
{
    size_t length = strcspn(symbol, ".");
    for (size_t i = 0; i < symbols->resolvers.count; i++) {
        const char *resolver = symbols->resolvers.at[i].mangled;
        if (strncmp(resolver, symbol, length) == 0 && resolver[length] == '.')
            return true;
    }
    return false;
}

/* The code that tells where a function is defined: for target_clones, one of its versions. */
static uint64_t code_of(const struct tf_symbols *symbols, const struct elf_function *function)
{
    size_t length = strcspn(function->mangled, ".");
    bool is_cloned = !function->mangled[length] && has_versions(symbols, function->mangled);
    for (size_t i = 0; is_cloned && i < symbols->functions.count; i++) {
        const struct elf_function *version = &symbols->functions.at[i];
        if (strncmp(version->mangled, function->mangled, length) == 0 &&
            strncmp(version->mangled + length, ".default", 8) == 0)
            return version->start;
    }
    return function->start;
}

static struct tf_source definition_of(struct tf_symbols *symbols,
                                      const struct elf_function *function)
{
    struct tf_source *source = &function->cache->definition;
    if (!source->file)
        *source = tf_lines_definition(tf_symbols_lines(symbols), code_of(symbols, function));
    return *source;
}

/* By the source file's suffix (.f, .F90, .for), or else by the module's runtime library. */
static bool is_fortran(struct tf_symbols *symbols, const struct elf_function *function,
                       const char *symbol)
{
    if (!tf_may_be_fortran(symbol))
        return false;
    const char *suffix = strrchr(definition_of(symbols, function).file, '.');
    return suffix ? suffix[1] == 'f' || suffix[1] == 'F' : symbols->has_fortran;
}

/* Text to free, or null if the symbol is the name. */
static char *name_of(struct tf_symbols *symbols, const struct elf_function *function)
{
    const char *symbol = function->mangled;
    /* The version "f.avx2" is shown as "f", and so is the copy "f.isra.0". */
    size_t stem = strcspn(symbol, ".");
    bool is_version = stem && symbol[stem] && has_versions(symbols, symbol) &&
                      !is_resolver(symbol) && !strstr(symbol, "omp_");
    size_t length = is_version ? stem : tf_original_length(symbol);
    /* Nor is the version in "memcpy@@GLIBC_2.14" a part of the name. */
    length = MIN(length, strcspn(symbol + (*symbol == '@'), "@") + (*symbol == '@'));
    char *plain = symbol[length] ? strndup(symbol, length) : NULL;
    symbol = plain ?: symbol;
    char *name = tf_demangle(symbol, is_fortran(symbols, function, symbol)), *marked;
    if (function->kind == CALL_STUB && asprintf(&marked, "%s@plt", name ?: symbol) >= 0) {
        free(name);
        name = marked;
    }
    if (!name)
        return plain;
    free(plain);
    return name;
}

static void describe(struct tf_symbols *symbols, struct elf_function *function,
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
    struct cache *cache = function->cache;
    symbol->name = cache->name ?: function->mangled;
    if (query != TF_SYMBOLS_DEFINITION && query != TF_SYMBOLS_EXTENT)
        return;
    struct tf_source source = definition_of(symbols, function);
    symbol->file = source.file;
    symbol->line = source.line;
    if (query != TF_SYMBOLS_EXTENT)
        return;
    if (!cache->has_last_line)
        cache->last_line =
            tf_lines_last(tf_symbols_lines(symbols), code_of(symbols, function), source);
    cache->has_last_line = true;
    symbol->last_line = cache->last_line;
}

/* Without memory, names are left out. */
static void add_name(struct tf_symbols *symbols, const char *name, const char *mangled)
{
    for (size_t i = 0; i < symbols->name_count; i++)
        if (strcmp(symbols->names[i].mangled, mangled) == 0 &&
            strcmp(symbols->names[i].name, name) == 0)
            return;
    char *texts =
        symbols->name_count < MAX_NAMES ? malloc(strlen(name) + strlen(mangled) + 2) : NULL;
    if (!texts)
        return;
    char *second = stpcpy(texts, name) + 1;
    stpcpy(second, mangled);
    symbols->names[symbols->name_count++] = (struct tf_symbol_name){texts, second};
}

/* Whether the symbol keeps its meaning with another digit there. */
static bool is_variant_digit(char *symbol, char *digit, const char *name)
{
    char own = *digit;
    *digit = own == '1' ? '2' : '1';
    char *other = tf_demangle(symbol, false);
    bool same = other && strcmp(other, name) == 0;
    *digit = own;
    free(other);
    return same;
}

/* The C++ ABI has C1 and C2 for a constructor, and D0, D1 and D2 for a destructor. GCC adds C4 and
 * D4. Which of them a program has depends on its compiler. The search runs backwards, since an
 * earlier match belongs to an enclosing function. */
static void add_variants(struct tf_symbols *symbols, char *symbol, const char *name)
{
    for (char *digit = symbol + strlen(symbol); --digit > symbol + 2;) {
        if (*digit < '0' || *digit > '4' || !strchr("CD", digit[-1]) ||
            !is_variant_digit(symbol, digit, name))
            continue;
        for (const char *other = digit[-1] == 'C' ? "124" : "0124"; *other; other++) {
            *digit = *other;
            add_name(symbols, name, symbol);
        }
        return;
    }
}

static void add_start_of(struct tf_symbols *symbols, const char *symbol, size_t length,
                         bool fortran)
{
    char *copy = strndup(symbol, length);
    if (!copy)
        return;
    char *name = tf_demangle(copy, fortran);
    add_name(symbols, name ?: copy, copy);
    if (name && strncmp(copy, "_Z", 2) == 0 && !strchr(copy, '.'))
        add_variants(symbols, copy, name);
    free(name);
    free(copy);
}

/* Also adds the function that it is a compiler's copy or part of, as "f" for "f.isra.0". */
static void add_symbol(struct tf_symbols *symbols, const struct elf_function *function,
                       const char *symbol)
{
    bool fortran = is_fortran(symbols, function, symbol);
    size_t whole = strlen(symbol), original = strcspn(symbol, ".@");
    add_start_of(symbols, symbol, whole, fortran);
    /* The body of a parallel region is no call of the function around it. */
    if (original && original < whole && !strstr(symbol + original, "omp_") &&
        !strstr(symbol, ".resolver"))
        add_start_of(symbols, symbol, original, fortran);
}

static void list_names(struct tf_symbols *symbols, const struct elf_function *function)
{
    const struct functions *aliases = &symbols->aliases;
    const char *symbol = function->mangled;
    add_symbol(symbols, function, symbol);
    for (size_t i = count_up_to(aliases, function->start);
         i && aliases->at[i - 1].start == function->start; i--)
        add_symbol(symbols, function, aliases->at[i - 1].mangled);
    /* Only the debug information has the name of a Fortran program. */
    bool is_program = strcmp(symbol, "MAIN__") == 0 || strcmp(symbol, "_QQmain") == 0;
    const char *name =
        is_program ? tf_lines_function_name(tf_symbols_lines(symbols), function->start) : NULL;
    if (name)
        add_name(symbols, name, symbol);
}

void tf_symbols_get(struct tf_symbols *symbols, size_t index, enum tf_symbols_query query,
                    struct tf_symbol *symbol)
{
    struct elf_function *function = &symbols->functions.at[index];
    describe(symbols, function, query, false, symbol);
    clear_names(symbols);
    if (function->cache && function->kind != CALL_STUB)
        list_names(symbols, function);
    symbol->names = symbols->names;
    symbol->name_count = symbols->name_count;
}

bool tf_symbols_find(struct tf_symbols *symbols, uint64_t address, enum tf_symbols_query query,
                     struct tf_symbol *symbol)
{
    size_t after = count_up_to(&symbols->functions, address);
    if (!after)
        return false;
    struct elf_function *function = &symbols->functions.at[after - 1];
    if (address != function->start && address - function->start >= function->size)
        return false;
    describe(symbols, function, query, !symbols->limits_memory, symbol);
    if (query == TF_SYMBOLS_STATEMENT) {
        struct tf_source source = address == function->start
                                      ? tf_lines_entry(tf_symbols_lines(symbols), address)
                                      : tf_lines_statement(tf_symbols_lines(symbols), address);
        symbol->file = source.file;
        symbol->line = source.line;
    }
    return true;
}

char *tf_site_name(const char *name, const struct tf_symbol *symbol)
{
    char line[16] = "", *site;
    if (symbol->line)
        snprintf(line, sizeof line, ":%u", symbol->line);
    /* GCC moves the body of an OpenMP construct into a function of its own. */
    const char *end =
        strstr(symbol->name, " [clone ._omp_fn.") ?: strstr(symbol->name, "._omp_fn.");
    int length = (int)(end ? (size_t)(end - symbol->name) : strlen(symbol->name));
    if (asprintf(&site, "%s%s%.*s%s", name, name[0] ? " @ " : "", length, symbol->name, line) < 0)
        return NULL;
    return site;
}
