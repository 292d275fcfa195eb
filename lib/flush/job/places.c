#include "flush/job/places.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "flush/job/regions.h"
#include "symbols/lines.h"
#include "symbols/symbols.h"

struct place_key {
    uint64_t offset, depth;
};

struct cached_place {
    struct tf_code_place place; /* without its texts */
    uint32_t name, file;
};

/* Without what GCC appends to a part of a function: "solve.cold", "solve() [clone ._omp_fn.0]". */
static size_t length_of_name(const struct tf_symbol *symbol)
{
    const char *clone = strstr(symbol->name, " [clone ");
    if (clone)
        return (size_t)(clone - symbol->name);
    const char *suffix = strchr(symbol->mangled, '.');
    size_t length = strlen(symbol->name), cut = suffix ? strlen(suffix) : 0;
    return cut && cut < length && strcmp(symbol->name + length - cut, suffix) == 0 ? length - cut
                                                                                   : length;
}

static void look_up(struct tf_module_names *names, uint64_t offset)
{
    struct tf_symbol symbol;
    struct tf_source_frame frames[TF_MAX_SOURCE_FRAMES];
    if (!tf_symbols_find(names->symbols, offset, TF_SYMBOLS_DEFINITION, &symbol))
        return;
    uint32_t outermost = tf_table_add(&names->texts, symbol.name, length_of_name(&symbol));
    unsigned count = tf_lines_frames(tf_symbols_lines(names->symbols), offset, frames);
    names->places.value_size = sizeof(struct cached_place);
    for (unsigned depth = 0; depth < count; depth++) {
        const struct tf_source_frame *frame = &frames[depth];
        /* clang makes two functions of an OpenMP construct, and inlines one into the other. */
        bool has_own_name = depth && !strstr(frame->function, "omp_outlined");
        struct cached_place known = {
            {NULL, NULL, frame->source.line, depth ? frame->defined : symbol.line, count,
             symbol.start, symbol.size, symbol.is_stub},
            has_own_name ? tf_table_add(&names->texts, frame->function, strlen(frame->function))
                         : outermost,
            tf_table_add(&names->texts, frame->source.file, strlen(frame->source.file))};
        uint32_t index = tf_table_add(&names->places, &(struct place_key){offset, depth},
                                      sizeof(struct place_key));
        if (index != TF_NONE)
            *(struct cached_place *)tf_table_value(&names->places, index) = known;
    }
}

struct tf_code_place tf_code_place_at(struct tf_flush *flush, const struct tf_module *module,
                                      uint64_t offset, uint32_t depth)
{
    struct tf_module_names *names = module ? tf_module_names(flush, module) : NULL;
    struct place_key key = {offset, depth};
    if (names && names->symbols) {
        if (tf_table_find(&names->places, &key, sizeof key) == TF_NONE)
            look_up(names, offset);
        uint32_t index = tf_table_find(&names->places, &key, sizeof key);
        if (index != TF_NONE) {
            struct cached_place known =
                *(struct cached_place *)tf_table_value(&names->places, index);
            known.place.name = tf_table_key(&names->texts, known.name);
            known.place.file = tf_table_key(&names->texts, known.file);
            return known.place;
        }
        offset = tf_symbols_start(names->symbols, offset);
    }
    free(flush->demangled);
    if (asprintf(&flush->demangled, "%s%s0x%" PRIx64,
                 module ? basename(tf_image_text(&flush->image, module->path)) : "",
                 module ? "+" : "", offset) < 0)
        flush->demangled = NULL;
    return (struct tf_code_place){flush->demangled ?: "", "", .depth = 1};
}
