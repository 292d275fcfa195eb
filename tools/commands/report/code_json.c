#include "commands/report/code_json.h"

#include <stdlib.h>

#include "analysis/libraries.h"

static void emit_libraries(struct tf_json_writer *json, const struct tf_profile *profile)
{
    tf_library_list rows = tf_time_by_library(profile);
    tf_emit_open(json, "libraries", '[');
    TF_EACH (row, rows) {
        tf_emit_open(json, NULL, '{');
        tf_emit_text(json, "name", row->name);
        if (row->module) {
            tf_emit_text(json, "path", row->module->path);
            tf_emit_text(json, "build_id", row->module->build_id);
            tf_emit_bool(json, "stripped", row->module->stripped);
        }
        tf_emit_count(json, "exclusive_ns", row->exclusive);
        tf_emit_open(json, "estimated", '[');
        if (row->estimated)
            tf_emit_text(json, NULL, "exclusive_ns");
        tf_emit_close(json, ']');
        tf_emit_close(json, '}');
    }
    tf_emit_close(json, ']');
    free(rows.at);
}

static void emit_place(struct tf_json_writer *json, const struct tf_analysis *analysis,
                       uint32_t scope, uint32_t line)
{
    char *text = tf_scope_text(&analysis->lines, scope, line);
    tf_emit_text(json, "in", tf_scope_name(&analysis->lines, analysis->profile, scope));
    tf_emit_text(json, "file", tf_scope_file(&analysis->lines, scope));
    tf_emit_count(json, "line", line);
    if (text)
        tf_emit_text(json, "text", text);
    else
        tf_emit_null(json, "text");
    free(text);
}

static void emit_callers(struct tf_json_writer *json, const struct tf_analysis *analysis,
                         uint32_t site)
{
    const struct tf_source_places *places = &analysis->lines.places;
    tf_emit_open(json, "inlined_at", '[');
    for (; site != TF_NONE; site = places->sites.at[site].caller) {
        tf_emit_open(json, NULL, '{');
        emit_place(json, analysis, tf_line_of(places, site)->scope,
                   tf_line_of(places, site)->number);
        tf_emit_close(json, '}');
    }
    tf_emit_close(json, ']');
}

static void emit_lines(struct tf_json_writer *json, const struct tf_analysis *analysis,
                       const uint32_t *listed)
{
    const struct tf_source_places *places = &analysis->lines.places;
    tf_emit_open(json, "lines", '[');
    TF_EACH (entry, analysis->lines.lines) {
        const struct tf_source_line *line = *entry;
        tf_emit_open(json, NULL, '{');
        tf_emit_count(json, "function", listed[places->scopes.at[line->scope].function]);
        emit_place(json, analysis, line->scope, line->number);
        tf_emit_count(json, "exclusive_ns", line->time);
        tf_emit_count(json, "samples", line->samples);
        emit_callers(json, analysis, places->sites.at[line->heaviest_site].caller);
        tf_emit_count(json, "inlined_at_ns", places->sites.at[line->heaviest_site].time);
        tf_emit_close(json, '}');
    }
    tf_emit_close(json, ']');
}

static void emit_loops(struct tf_json_writer *json, const struct tf_analysis *analysis,
                       const uint32_t *listed)
{
    tf_emit_open(json, "loops", '[');
    TF_EACH (loop, analysis->lines.loops) {
        tf_emit_open(json, NULL, '{');
        tf_emit_count(json, "function", listed[loop->function]);
        if (loop->outer == TF_NONE)
            tf_emit_null(json, "parent");
        else
            tf_emit_count(json, "parent", loop->outer);
        if (loop->scope != TF_NONE) {
            emit_place(json, analysis, loop->scope, loop->first);
            tf_emit_count(json, "last_line", loop->last);
            emit_callers(json, analysis, loop->caller);
        }
        tf_emit_text(json, "library", analysis->profile->modules.at[loop->module].path);
        tf_emit_count(json, "first_address", loop->low);
        tf_emit_count(json, "last_address", loop->high);
        tf_emit_count(json, "time_ns", loop->time);
        tf_emit_count(json, "own_ns", loop->own_time);
        tf_emit_count(json, "samples", loop->samples);
        tf_emit_close(json, '}');
    }
    tf_emit_close(json, ']');
}

void tf_emit_code(struct tf_json_writer *json, const struct tf_analysis *analysis,
                  const uint32_t *listed)
{
    emit_libraries(json, analysis->profile);
    emit_lines(json, analysis, listed);
    emit_loops(json, analysis, listed);
    tf_emit_open(json, "line_gaps", '[');
    TF_EACH (gap, analysis->lines.gaps) {
        tf_emit_open(json, NULL, '{');
        tf_emit_count(json, "time_ns", gap->time);
        tf_emit_text(json, "text", gap->lack);
        tf_emit_text(json, "advice", gap->advice);
        tf_emit_close(json, '}');
    }
    tf_emit_close(json, ']');
}
