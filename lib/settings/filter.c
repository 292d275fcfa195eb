#include "settings/filter.h"

#include <stdlib.h>
#include <string.h>

#include "settings/glob.h"
#include "settings/patterns.h"
#include "settings/textfile.h"

/* A pattern's number is twice its position, plus 1 if it excludes. */
struct tf_filter {
    char *text;
    struct tf_patterns files;
    struct tf_patterns names;
    struct tf_patterns mangled;
};

enum keyword {
    FILES_BEGIN,
    FILES_END,
    REGIONS_BEGIN,
    REGIONS_END,
    INCLUDE,
    EXCLUDE,
    MANGLED,
    DEMANGLED,
    NO_KEYWORD
};

static const char *const keywords[] = {"SCOREP_FILE_NAMES_BEGIN",
                                       "SCOREP_FILE_NAMES_END",
                                       "SCOREP_REGION_NAMES_BEGIN",
                                       "SCOREP_REGION_NAMES_END",
                                       "INCLUDE",
                                       "EXCLUDE",
                                       "MANGLED",
                                       "DEMANGLED"};

struct parser {
    struct tf_filter *filter;
    const char *file;
    struct tf_error error;
    unsigned line;
    enum keyword block; /* the word that opened it */
    unsigned block_line;
    enum keyword rule;
    bool mangled;
    uint32_t count;
};

/* Cuts the next token off a line. Backslashes stay in it, for the pattern. */
static char *next_token(char **line)
{
    char *end = *line + (tf_skip_blanks(*line) - *line);
    char *token = end;
    for (; *end && *end != '#' && !tf_is_blank(*end); end++)
        end += *end == '\\' && end[1];
    *line = end + tf_is_blank(*end);
    *end = '\0';
    return *token ? token : NULL;
}

/* A function may well be called "include", so in the midst of patterns only capitals count. */
static enum keyword keyword_of(const char *token, bool follows_pattern)
{
    enum keyword keyword = FILES_BEGIN;
    while (keyword < NO_KEYWORD && !tf_same_word(token, keywords[keyword]))
        keyword++;
    if (keyword >= INCLUDE && keyword < NO_KEYWORD && follows_pattern &&
        strcmp(token, keywords[keyword]) != 0)
        return NO_KEYWORD;
    return keyword;
}

static bool unexpected(const struct parser *parser, const char *token)
{
    if (parser->block == NO_KEYWORD)
        return tf_error_at(parser->error, parser->file, parser->line,
                           "'%.60s' is outside any block; expected %s or %s", token,
                           keywords[REGIONS_BEGIN], keywords[FILES_BEGIN]);
    return tf_error_at(parser->error, parser->file, parser->line,
                       "unexpected '%.60s'; expected INCLUDE, EXCLUDE or %s", token,
                       keywords[parser->block + 1]);
}

static bool read_keyword(struct parser *parser, enum keyword keyword)
{
    bool inside = parser->block != NO_KEYWORD;
    if (!inside && (keyword == FILES_BEGIN || keyword == REGIONS_BEGIN)) {
        parser->block = keyword;
        parser->block_line = parser->line;
    } else if (inside && keyword == parser->block + 1) {
        parser->block = parser->rule = NO_KEYWORD;
    } else if (inside && (keyword == INCLUDE || keyword == EXCLUDE)) {
        parser->rule = keyword;
        parser->mangled = false;
    } else if (parser->block == REGIONS_BEGIN && parser->rule != NO_KEYWORD && keyword >= MANGLED) {
        parser->mangled = keyword == MANGLED;
    } else {
        return unexpected(parser, keywords[keyword]);
    }
    return true;
}

static bool read_pattern(struct parser *parser, char *token)
{
    struct tf_filter *filter = parser->filter;
    if (parser->rule == NO_KEYWORD)
        return unexpected(parser, token);
    if (++parser->count > TF_MAX_PATTERNS)
        return tf_error_at(parser->error, parser->file, parser->line,
                           "more than the limit of %d patterns", TF_MAX_PATTERNS);
    struct tf_patterns *list = parser->mangled ? &filter->mangled : &filter->names;
    if (parser->block == FILES_BEGIN)
        list = &filter->files;
    struct tf_pattern pattern = {token, 2 * parser->count + (parser->rule == EXCLUDE),
                                 tf_glob_make_literal(token)};
    return tf_patterns_add(list, pattern) ||
           tf_error_set(parser->error, "no memory to read %s", parser->file);
}

static bool parse(struct parser *parser)
{
    for (char *rest = parser->filter->text, *line; (line = strsep(&rest, "\n"));) {
        parser->line++;
        enum keyword keyword = INCLUDE;
        for (char *token; (token = next_token(&line));) {
            keyword = keyword_of(token, keyword == NO_KEYWORD);
            if (!(keyword == NO_KEYWORD ? read_pattern(parser, token)
                                        : read_keyword(parser, keyword)))
                return false;
        }
    }
    return parser->block == NO_KEYWORD ||
           tf_error_at(parser->error, parser->file, parser->block_line, "%s has no %s",
                       keywords[parser->block], keywords[parser->block + 1]);
}

struct tf_filter *tf_filter_load(const char *path, struct tf_error error)
{
    struct tf_filter *filter = calloc(1, sizeof *filter);
    if (!filter) {
        tf_error_set(error, "no memory to read %s", path);
        return NULL;
    }
    struct parser parser = {filter, path, error, .block = NO_KEYWORD, .rule = NO_KEYWORD};
    filter->text = tf_text_load(path, error);
    if (!filter->text || !parse(&parser)) {
        tf_filter_free(filter);
        return NULL;
    }
    tf_patterns_seal(&filter->files);
    tf_patterns_seal(&filter->names);
    tf_patterns_seal(&filter->mangled);
    return filter;
}

void tf_filter_free(struct tf_filter *filter)
{
    if (!filter)
        return;
    tf_patterns_free(&filter->files);
    tf_patterns_free(&filter->names);
    tf_patterns_free(&filter->mangled);
    free(filter->text);
    free(filter);
}

bool tf_filter_needs_files(const struct tf_filter *filter)
{
    return filter->files.count != 0;
}

static uint32_t later(uint32_t number, const struct tf_patterns *list, struct tf_name_forms forms)
{
    uint32_t found = tf_patterns_find(list, &forms, UINT32_MAX);
    return found > number ? found : number;
}

bool tf_filter_excludes(const struct tf_filter *filter, const char *file, const char *name,
                        const char *mangled)
{
    if (later(0, &filter->files, tf_name_whole(file)) % 2)
        return true;
    bool has_symbol = mangled && *mangled;
    uint32_t last = later(0, &filter->names, tf_name_forms(name));
    last = later(last, &filter->mangled, tf_name_whole(has_symbol ? mangled : name));
    /* Filters written for Score-P often name Fortran procedures by their symbols. */
    if (has_symbol && strncmp(mangled, "_Z", 2) != 0)
        last = later(last, &filter->names, tf_name_whole(mangled));
    return last % 2;
}
