#include "settings/filter.h"

#include <sys/param.h>

#include "base/array.h"
#include "settings/patterns.h"
#include "settings/textfile.h"

struct signature_rule {
    struct tf_signature signature;
    uint32_t number;
};

/* The lists of a filter. The last two hold the function names of `signatures`. */
enum list { FILES, NAMES, SYMBOLS, SIGNATURE_NAMES, TEMPLATE_NAMES, LIST_N };

/* In the first three lists a pattern's number is twice its position in the file, plus 1 if it
 * excludes. In the other two it is 1 + the index in `signatures`. */
struct tf_filter {
    char *text;
    struct tf_patterns lists[LIST_N];
    struct signature_rule *signatures; /* the patterns of NAMES that are C++ declarations */
    uint32_t signature_count;
    char warning[400];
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

struct filter_parser {
    struct tf_filter *filter;
    const char *file;
    struct tf_error error;
    unsigned line;
    enum keyword block; /* the keyword that opened it, whose successor in the enum closes it */
    enum keyword rule;  /* INCLUDE, EXCLUDE or NO_KEYWORD */
    bool mangled;
    bool any_case; /* Score-P would have refused the file by now, so its rule on case is moot */
    uint32_t count;
};

/* Cuts the next token off a line. Backslashes stay in it, for the pattern. As in Score-P, any
 * backslash protects a blank or '#', also one that is itself protected. */
static char *next_token(char **line)
{
    char *token = tf_skip_blanks(*line), *end = token;
    while (*end && ((*end != '#' && !tf_is_blank(*end)) || (end > token && end[-1] == '\\')))
        end++;
    *line = end + tf_is_blank(*end);
    *end = '\0';
    return *token ? token : NULL;
}

/* Only the first warning is kept. */
#define WARN(parser, ...)                                                                          \
    (void)((parser)->filter->warning[0] ||                                                         \
           tf_error_at(                                                                            \
               (struct tf_error){(parser)->filter->warning, sizeof(parser)->filter->warning},      \
               (parser)->file, (parser)->line, __VA_ARGS__))

enum place { STARTS_LINE, FOLLOWS_KEYWORD, FOLLOWS_PATTERN };

/* To Score-P only capitals make a keyword, and a function may well be called "include". We take any
 * case where Score-P would refuse the file, or where the word stands just as a keyword would. */
static enum keyword keyword_of(struct filter_parser *parser, const char *token, enum place place,
                               const char *rest)
{
    enum keyword keyword = FILES_BEGIN;
    while (keyword < NO_KEYWORD && !tf_same_word(token, keywords[keyword]))
        keyword++;
    if (keyword == NO_KEYWORD || strcmp(token, keywords[keyword]) == 0)
        return keyword;
    parser->any_case |= keyword < INCLUDE || parser->rule == NO_KEYWORD;
    if (keyword >= INCLUDE && place == FOLLOWS_PATTERN)
        return NO_KEYWORD;
    if (parser->any_case)
        return keyword;
    rest = tf_skip_blanks(rest);
    bool fits = keyword >= MANGLED ? parser->block == REGIONS_BEGIN : place == STARTS_LINE;
    bool is_keyword = fits && *rest && *rest != '#';
    if (is_keyword || place == STARTS_LINE)
        WARN(parser, "'%s' is taken for a %s; write %s for the keyword, and \\%s for the name",
             token, is_keyword ? "keyword, which Score-P does not do" : "name, as in Score-P",
             keywords[keyword], token);
    return is_keyword ? keyword : NO_KEYWORD;
}

/* Takes "//", "/./" and "directory/../" out of a path or a pattern, as Score-P does. */
static void simplify_path(char *path)
{
    char *out = path + (*path == '/'), *root = out;
    for (const char *component = out; *component;) {
        size_t length = strcspn(component, "/"), size = length + (component[length] == '/');
        char *parent = out > root ? memrchr(root, '/', (size_t)(out - root - 1)) : NULL;
        parent = parent ? parent + 1 : root;
        if (length == 2 && tf_starts_with(component, "..") && out > root &&
            !tf_starts_with(parent, "../"))
            out = memchr(parent, '*', (size_t)(out - parent)) ? out : parent;
        else if (length && !(length == 1 && *component == '.' && out > path))
            out = (char *)memmove(out, component, size) + size;
        component += size;
    }
    *out = '\0';
}

static bool unexpected(const struct filter_parser *parser, const char *token)
{
    if (parser->block == NO_KEYWORD)
        return TF_FAIL(parser, "'%.60s' is outside any block; expected %s or %s", token,
                       keywords[REGIONS_BEGIN], keywords[FILES_BEGIN]);
    return TF_FAIL(parser, "unexpected '%.60s'; expected INCLUDE, EXCLUDE or %s", token,
                   keywords[parser->block + 1]);
}

static bool read_keyword(struct filter_parser *parser, enum keyword keyword)
{
    bool inside = parser->block != NO_KEYWORD;
    if (!inside && (keyword == FILES_BEGIN || keyword == REGIONS_BEGIN)) {
        parser->block = keyword;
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

static bool add_signature(struct filter_parser *parser, const char *token, uint32_t number)
{
    struct tf_filter *filter = parser->filter;
    struct tf_signature signature;
    if (!tf_signature_parse(&signature, token))
        return true;
    if (!signature.name[strspn(signature.name, "*?")]) {
        if (signature.has_return_type)
            WARN(parser, "symbols have no return type, so '%.100s' matches only templates", token);
        free(signature.name);
        return true;
    }
    struct signature_rule *grown =
        tf_grow(filter->signatures, filter->signature_count, sizeof *grown);
    if (!grown) {
        free(signature.name);
        return false;
    }
    filter->signatures = grown;
    grown[filter->signature_count++] = (struct signature_rule){signature, number};
    bool literal = tf_pattern_make_literal(signature.name);
    if (signature.has_return_type && token[0] != '*' && !literal &&
        !strstr(signature.name, "operator"))
        WARN(parser, "symbols have no return type, so '%.100s' matches whatever a function returns",
             token);
    return tf_patterns_add(&filter->lists[signature.is_template ? TEMPLATE_NAMES : SIGNATURE_NAMES],
                           (struct tf_pattern){signature.name, filter->signature_count, literal});
}

static bool read_pattern(struct filter_parser *parser, char *token)
{
    struct tf_filter *filter = parser->filter;
    if (parser->rule == NO_KEYWORD)
        return unexpected(parser, token);
    if (++parser->count > TF_MAX_PATTERNS)
        return TF_FAIL(parser, "more than the limit of %d patterns", TF_MAX_PATTERNS);
    enum list list = parser->block == FILES_BEGIN ? FILES : parser->mangled ? SYMBOLS : NAMES;
    if (list == FILES)
        simplify_path(token);
    uint32_t number = 2 * parser->count + (parser->rule == EXCLUDE);
    return ((list != NAMES || add_signature(parser, token, number)) &&
            tf_patterns_add(&filter->lists[list],
                            (struct tf_pattern){token, number, tf_pattern_make_literal(token)})) ||
           tf_error_set(parser->error, "no memory to read %s", parser->file);
}

/* Like Score-P, it lets the end of the file close a block. */
static bool parse(struct filter_parser *parser)
{
    for (char *rest = parser->filter->text, *line; (line = strsep(&rest, "\n"));) {
        parser->line++;
        enum place place = STARTS_LINE;
        for (char *token; (token = next_token(&line));) {
            enum keyword keyword = keyword_of(parser, token, place, line);
            place = keyword == NO_KEYWORD ? FOLLOWS_PATTERN : FOLLOWS_KEYWORD;
            if (!(keyword == NO_KEYWORD ? read_pattern(parser, token)
                                        : read_keyword(parser, keyword)))
                return false;
        }
    }
    return true;
}

struct tf_filter *tf_filter_load(const char *path, struct tf_error error)
{
    struct tf_filter *filter = calloc(1, sizeof *filter);
    if (!filter) {
        tf_error_set(error, "no memory to read %s", path);
        return NULL;
    }
    struct filter_parser parser = {filter, path, error, .block = NO_KEYWORD, .rule = NO_KEYWORD};
    filter->text = tf_text_load(path, error);
    if (!filter->text || !parse(&parser)) {
        tf_filter_free(filter);
        return NULL;
    }
    for (unsigned list = 0; list < LIST_N; list++)
        tf_patterns_sort(&filter->lists[list]);
    return filter;
}

void tf_filter_free(struct tf_filter *filter)
{
    if (!filter)
        return;
    for (unsigned list = 0; list < LIST_N; list++)
        free(filter->lists[list].at);
    for (uint32_t i = 0; i < filter->signature_count; i++)
        free(filter->signatures[i].signature.name);
    free(filter->signatures);
    free(filter->text);
    free(filter);
}

const char *tf_filter_warning(const struct tf_filter *filter)
{
    return filter->warning[0] ? filter->warning : NULL;
}

bool tf_filter_needs_files(const struct tf_filter *filter)
{
    return filter->lists[FILES].count != 0;
}

uint32_t tf_filter_file_rule(const struct tf_filter *filter, const char *file)
{
    char path[PATH_MAX];
    if (file && strlen(file) < sizeof path) {
        simplify_path(memcpy(path, file, strlen(file) + 1));
        file = path;
    }
    return tf_patterns_find(&filter->lists[FILES], tf_name_whole(file), 0, UINT32_MAX);
}

static uint32_t last_signature(const struct tf_filter *filter, enum list list, struct tf_span name,
                               const struct tf_demangled *function, uint32_t best)
{
    struct tf_name_forms forms = {1, {name}};
    for (uint32_t found = UINT32_MAX;
         (found = tf_patterns_find(&filter->lists[list], forms, 0, found));) {
        const struct signature_rule *rule = &filter->signatures[found - 1];
        if (tf_signature_admits(&rule->signature, function))
            return MAX(rule->number, best);
    }
    return best;
}

uint32_t tf_filter_name_rule(const struct tf_filter *filter, const char *name, const char *mangled)
{
    const struct tf_patterns *lists = filter->lists;
    bool has_symbol = mangled && *mangled;
    struct tf_name_forms symbol = tf_name_whole(has_symbol ? mangled : name);
    uint32_t last = tf_patterns_find(&lists[NAMES], tf_name_forms(name), 0, UINT32_MAX);
    last = tf_patterns_find(&lists[SYMBOLS], symbol, last, UINT32_MAX);
    /* Filters written for Score-P often name Fortran procedures by their symbols. */
    if (has_symbol && !tf_starts_with(mangled, "_Z"))
        last = tf_patterns_find(&lists[NAMES], symbol, last, UINT32_MAX);
    if (!filter->signature_count || !name || !*name)
        return last;
    struct tf_demangled function = tf_demangled_of(name);
    char plain[1024];
    struct tf_span template_name = {
        plain, tf_without_template_arguments(function.name, plain, sizeof plain)};
    last = last_signature(filter, SIGNATURE_NAMES, function.name, &function, last);
    return last_signature(filter, TEMPLATE_NAMES, template_name, &function, last);
}
