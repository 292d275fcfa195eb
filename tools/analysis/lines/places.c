#include "analysis/lines/places.h"

#include <stdlib.h>

#include "common/text.h"
#include "symbols/lines.h"

static uint32_t add_scope(struct tf_source_places *places, uint32_t function,
                          const struct tf_source_frame *frame, bool is_inlined)
{
    uint32_t name = frame->function ? tf_names_add(&places->names, frame->function) : TF_NONE;
    uint32_t file =
        *frame->source.file ? tf_names_add(&places->files, frame->source.file) : TF_NONE;
    uint32_t scope = tf_names_add(
        &places->scope_keys,
        tf_phrase("%u %u %u %u %d", function, name, file, frame->defined, is_inlined).text);
    if (scope == places->scopes.count)
        *TF_APPEND(places->scopes) = (struct tf_source_scope){
            function,       name == TF_NONE ? NULL : places->names.texts.at[name],
            is_inlined,     file,
            frame->defined, 0};
    return scope;
}

static uint32_t add_line(struct tf_source_places *places, uint32_t scope, uint32_t number)
{
    uint32_t line = tf_map_get(&places->line_at, tf_pair(scope, number));
    if (line == TF_NONE) {
        tf_map_put(&places->line_at, tf_pair(scope, number), line = (uint32_t)places->lines.count);
        *TF_APPEND(places->lines) = (struct tf_source_line){scope, .number = number};
    }
    return line;
}

uint32_t tf_site_at(struct tf_source_places *places, struct tf_symbols *symbols, uint32_t function,
                    uint64_t address)
{
    struct tf_source_frame frames[TF_MAX_SOURCE_FRAMES];
    unsigned count = tf_lines_frames(symbols ? tf_symbols_lines(symbols) : NULL, address, frames);
    struct tf_symbol symbol;
    if (symbols && tf_symbols_find(symbols, address, TF_SYMBOLS_NAME, &symbol))
        frames[0].function = symbol.name;
    uint32_t site = TF_NONE;
    for (unsigned depth = 0; depth < count; depth++) {
        uint32_t scope = add_scope(places, function, &frames[depth], depth > 0), caller = site;
        uint32_t line = add_line(places, scope, frames[depth].source.line);
        if ((site = tf_map_get(&places->site_at, tf_pair(caller, line))) != TF_NONE)
            continue;
        tf_map_put(&places->site_at, tf_pair(caller, line), site = (uint32_t)places->sites.count);
        *TF_APPEND(places->sites) = (struct tf_source_site){line, caller, depth, 0};
    }
    return site;
}

/* A function may be inlined into itself. */
static bool has_line_again(const struct tf_source_places *places, uint32_t site)
{
    const struct tf_source_site *sites = places->sites.at;
    for (uint32_t at = sites[site].caller; at != TF_NONE; at = sites[at].caller)
        if (sites[at].line == sites[site].line)
            return true;
    return false;
}

void tf_site_add_time(struct tf_source_places *places, uint32_t site, uint64_t time,
                      uint64_t samples)
{
    struct tf_source_site *sites = places->sites.at;
    struct tf_source_line *line = tf_line_of(places, site);
    if (!time)
        return;
    line->sites += !sites[site].time;
    sites[site].time += time;
    if (!line->time || sites[site].time > sites[line->heaviest_site].time)
        line->heaviest_site = site;
    line->time += time;
    line->samples += samples;
    for (; site != TF_NONE; site = sites[site].caller)
        tf_line_of(places, site)->total += has_line_again(places, site) ? 0 : time;
}

void tf_source_places_free(struct tf_source_places *places)
{
    free(places->scopes.at);
    free(places->lines.at);
    free(places->sites.at);
    tf_names_free(&places->files);
    tf_names_free(&places->names);
    tf_names_free(&places->scope_keys);
    tf_map_free(&places->line_at);
    tf_map_free(&places->site_at);
}
