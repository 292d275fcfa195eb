#include "analysis/lines/hot_lines.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "read/profile/code.h"
#include "symbols/symbols.h"

/* What is learnt of a source file while the addresses are looked up. */
struct file_use {
    uint64_t time;
    uint64_t built; /* the earliest date of the modules that have code from it */
    uint32_t last_line;
};

struct line_search {
    const struct tf_profile *profile;
    const struct tf_words *directories;
    struct tf_hot_lines *hot;
    TF_ARRAY(struct file_use) uses; /* as places.files */
};

static struct file_use *use_of(struct line_search *search, uint32_t file)
{
    while (search->uses.count <= file)
        TF_APPEND(search->uses)->built = UINT64_MAX;
    return &search->uses.at[file];
}

static void add_gap(struct tf_hot_lines *hot, uint64_t time, char *lack, char *advice)
{
    *TF_APPEND(hot->gaps) = (struct tf_lines_gap){time, lack, advice};
}

static void explain_module(struct tf_hot_lines *hot, const struct tf_profile_module *module,
                           const struct tf_module_file *file, uint64_t time)
{
    if (!file->symbols)
        add_gap(hot, time, tf_format("No lines or loops: %s.", file->problem),
                tf_copy_text("Give --search the directory of the file that ran."));
    else if (tf_symbols_stripped(file->symbols))
        add_gap(hot, time, tf_format("No lines: %s is stripped.", module->path),
                tf_symbols_advice(module));
    else
        add_gap(hot, time,
                tf_format("No lines: %s has no debug information%s.", module->path,
                          tf_symbols_lines(file->symbols) ? " for some of its code" : ""),
                tf_copy_text("Compile with -g, which leaves the code as it is."));
}

static void note_extent(struct tf_source_places *places, struct tf_source_scope *scope,
                        struct tf_symbols *symbols, uint64_t address)
{
    struct tf_symbol symbol;
    if (!scope->first && tf_symbols_find(symbols, address, TF_SYMBOLS_EXTENT, &symbol) &&
        strcmp(symbol.file, places->files.texts.at[scope->file]) == 0) {
        scope->first = symbol.line;
        scope->last = symbol.last_line;
    }
}

/* Returns whether the address has a source file. */
static bool add_address(struct line_search *search, const struct tf_module_file *file,
                        uint32_t function, const struct tf_profile_code *code)
{
    struct tf_source_places *places = &search->hot->places;
    uint32_t site = tf_site_at(places, file->symbols, function, code->address), inner = TF_NONE;
    tf_site_add_time(places, site, code->time, code->samples);
    search->hot->samples += code->samples;
    for (; site != TF_NONE; site = places->sites.at[site].caller) {
        const struct tf_source_line *line = tf_line_of(places, site);
        struct tf_source_scope *scope = &places->scopes.at[line->scope];
        if (scope->file == TF_NONE)
            continue;
        struct file_use *use = use_of(search, scope->file);
        use->time += inner == TF_NONE ? code->time : 0;
        use->built =
            MIN(use->built, search->profile->modules.at[code->module].modified ?: UINT64_MAX);
        use->last_line = MAX(use->last_line, line->number);
        inner = scope->file;
        if (!scope->is_inlined)
            note_extent(places, scope, file->symbols, code->address);
    }
    return inner != TF_NONE;
}

/* Those of a function in one module, with their parts of its time. */
static tf_code_list scaled_addresses(const struct tf_profile_function *function, uint32_t module)
{
    tf_code_list list = {0};
    uint64_t *times = NULL;
    for (size_t i = 0; function->exclusive && i < function->addresses.count; i++) {
        if (function->addresses.at[i].module != module)
            continue;
        times = times ?: tf_divide_time(function->exclusive, &function->addresses);
        *TF_APPEND(list) = function->addresses.at[i];
        list.at[list.count - 1].time = times[i];
    }
    free(times);
    return list;
}

/* One module is open at a time. */
static void look_up_module(struct line_search *search, uint32_t index)
{
    const struct tf_profile_module *module = &search->profile->modules.at[index];
    struct tf_hot_lines *hot = search->hot;
    struct tf_module_file file = {0};
    uint64_t unplaced = 0, all = 0;
    for (uint32_t function = 0; function < search->profile->functions.count; function++) {
        tf_code_list list = scaled_addresses(&search->profile->functions.at[function], index);
        if (list.count && !file.symbols && !file.problem)
            file = tf_module_file_open(module, search->directories);
        TF_EACH (code, list) {
            unplaced += add_address(search, &file, function, code) ? 0 : code->time;
            all += code->time;
        }
        tf_add_hot_loops(&hot->loops, &hot->places, &file, function, list.at, list.count);
        free(list.at);
    }
    if (unplaced)
        explain_module(hot, module, &file, unplaced);
    if (file.symbols && !file.binary.elf)
        add_gap(hot, all, tf_format("No loops: the x86-64 code of %s is not here.", module->path),
                tf_copy_text("Give --search the directory of the file that ran."));
    tf_module_file_close(&file);
}

static void read_source(struct line_search *search, const char *path, const struct file_use *use,
                        struct tf_hot_source *source)
{
    const struct tf_source_file *file = &source->file;
    source->file = tf_source_read(path, search->directories);
    if (file->problem)
        source->warning = tf_format("No text: cannot read %s: %s.", file->path, file->problem);
    else if (tf_source_length(file) < use->last_line)
        source->warning = tf_format("%s is not what was compiled: it has no line %u.", file->path,
                                    use->last_line);
    else if (file->modified > use->built)
        source->warning = tf_format(
            "%s is newer than the code that ran, so its lines may have moved.", file->path);
    if (source->warning)
        add_gap(search->hot, use->time, tf_copy_text(source->warning),
                tf_copy_text("Give --search the directory of the sources that were compiled."));
}

static int by_line_time(const void *left, const void *right)
{
    const struct tf_source_line *a = *(const struct tf_source_line *const *)left;
    const struct tf_source_line *b = *(const struct tf_source_line *const *)right;
    TF_ORDER_BY(b->time, a->time);
    TF_ORDER_BY(a, b);
    return 0;
}

static int by_gap_time(const void *left, const void *right)
{
    const struct tf_lines_gap *a = left, *b = right;
    TF_ORDER_BY(b->time, a->time);
    return strcmp(a->lack, b->lack);
}

static bool has_addresses(const struct tf_profile *profile)
{
    TF_EACH (function, profile->functions)
        if (function->addresses.count)
            return true;
    return false;
}

static void explain_emptiness(struct tf_hot_lines *hot, const struct tf_profile *profile)
{
    bool sampled = profile->summary && profile->modules.count &&
                   tf_texts_have(&profile->summary->hooks, tf_hook_name(TF_HOOK_SAMPLE));
    add_gap(hot, 0,
            tf_copy_text(!profile->summary ? "No lines: the trace has no profile."
                         : sampled         ? "No lines: no sample fell in the program's code."
                                           : "No lines: the trace has no sampled addresses."),
            tf_copy_text(!profile->summary ? "A slice has none, nor has a trace from another tool."
                         : sampled ? "Run for longer, or set a shorter TRACEFIT_SAMPLE_PERIOD."
                                   : "Run with TRACEFIT_SAMPLE_PERIOD=auto."));
}

struct tf_hot_lines tf_find_hot_lines(const struct tf_profile *profile,
                                      const struct tf_words *directories)
{
    struct tf_hot_lines hot = {0};
    struct line_search search = {profile, directories, .hot = &hot};
    for (uint32_t module = 0; module < profile->modules.count; module++)
        look_up_module(&search, module);
    for (uint32_t i = 0; i < hot.places.files.texts.count; i++) {
        struct tf_hot_source *source = TF_APPEND(hot.sources);
        const struct file_use *use = use_of(&search, i);
        if (use->time || use->last_line)
            read_source(&search, hot.places.files.texts.at[i], use, source);
    }
    free(search.uses.at);
    TF_EACH (line, hot.places.lines)
        if (line->time)
            *TF_APPEND(hot.lines) = line;
    if (!has_addresses(profile))
        explain_emptiness(&hot, profile);
    tf_sort((void *)hot.lines.at, hot.lines.count, sizeof *hot.lines.at, by_line_time);
    tf_sort(hot.gaps.at, hot.gaps.count, sizeof *hot.gaps.at, by_gap_time);
    tf_order_hot_loops(&hot.loops);
    return hot;
}

const char *tf_scope_name(const struct tf_hot_lines *hot, const struct tf_profile *profile,
                          uint32_t scope)
{
    const struct tf_source_scope *at = &hot->places.scopes.at[scope];
    return at->name ?: profile->functions.at[at->function].name;
}

char *tf_scope_text(const struct tf_hot_lines *hot, uint32_t scope, uint32_t line)
{
    uint32_t file = hot->places.scopes.at[scope].file;
    return file == TF_NONE ? NULL : tf_source_line(&hot->sources.at[file].file, line);
}

void tf_hot_lines_free(struct tf_hot_lines *hot)
{
    TF_EACH (source, hot->sources) {
        tf_source_free(&source->file);
        free(source->warning);
    }
    TF_EACH (gap, hot->gaps) {
        free(gap->lack);
        free(gap->advice);
    }
    tf_source_places_free(&hot->places);
    free((void *)hot->lines.at);
    free(hot->loops.at);
    free(hot->sources.at);
    free(hot->gaps.at);
}
