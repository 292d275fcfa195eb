#include "settings/config.h"

#include "base/array.h"
#include "settings/ini.h"
#include "settings/textfile.h"
#include "settings/units.h"
#include "settings/value.h"

#define DEFAULT_SCRIPT_TIMEOUT_NS 60000000000ULL

#define INVOCATIONS "all, or invocations counted from 1, such as 4, 10-12, 100-"
#define ESCAPES "its only escapes are \\\", \\\\ and \\xNN"

/* X(identifier, name, what is allowed). `within` and the name of each detail level are keys too,
 * which may be repeated. */
#define KEYS(X)                                                                                    \
    X(LEVEL, "level", TF_LEVEL_WORDS)                                                              \
    X(THEN, "then", TF_LEVEL_WORDS)                                                                \
    X(SKIP, "skip", "a whole number")                                                              \
    X(EVERY, "every", "a whole number from 1")                                                     \
    X(LIMIT, "limit", "a whole number from 1")                                                     \
    X(CYCLES, "cycles", "a whole number from 1, or forever")                                       \
    X(RANKS, "ranks", "all, or ranks such as 0, 4-7")                                              \
    X(THREADS, "threads", "all, or threads such as 0, 4-7")                                        \
    X(FROM, "from", "a time with its unit, such as 90s or 8h")                                     \
    X(TO, "to", "a time with its unit, such as 90s or 8h")                                         \
    X(SNAPSHOT, "snapshot", "yes or no")                                                           \
    X(SCRIPT, "script", "a program and its arguments")                                             \
    X(SCRIPT_TIMEOUT, "script_timeout", "off, or a time with its unit")                            \
    X(PAUSE, "pause", "signal, off, or a time with its unit")                                      \
    X(RELOAD, "reload", "yes or no")

#define ENUMERATOR(id, name, allowed) KEY_##id,
enum key { KEYS(ENUMERATOR) KEY_N };

#define ROW(id, name, allowed) {name, allowed},
static const struct {
    const char *name;
    const char *allowed;
} keys[] = {KEYS(ROW)};

struct rule_parser {
    struct tf_config *config;
    struct tf_ini ini;
    struct tf_rule *rule;      /* the one being read, or null */
    unsigned key_lines[KEY_N]; /* where that rule sets each key, or 0 */
};

#define FAIL(parser, line, ...)                                                                    \
    tf_error_at((parser)->ini.error, (parser)->ini.file, line, __VA_ARGS__)

/* In place. Takes \", \\ and \xNN. Returns what follows the name, or null if that is bad. */
static char *unquote_name(char *name)
{
    char *out = name, *in = name + 1;
    for (; *in != '"'; in++) {
        if (!*in)
            return NULL;
        if (*in != '\\') {
            *out++ = *in;
        } else if (in[1] == '"' || in[1] == '\\') {
            *out++ = *++in;
        } else if (in[1] == 'x' && strspn(in + 2, "0123456789abcdefABCDEF") >= 2) {
            if (!(*out++ = (char)strtol((char[]){in[2], in[3], '\0'}, NULL, 16)))
                return NULL;
            in += 3;
        } else {
            return NULL;
        }
    }
    *out = '\0';
    return *name ? in + 1 : NULL;
}

/* Null after an error. It moves the earlier rules. */
static struct tf_rule *add_rule(struct rule_parser *parser, char *name, bool quoted)
{
    struct tf_config *config = parser->config;
    if (config->rule_count == TF_MAX_PATTERNS) {
        TF_FAIL(&parser->ini, "more than the limit of %d rules", TF_MAX_PATTERNS);
        return NULL;
    }
    struct tf_pattern pattern = {name, config->rule_count + 1,
                                 quoted || tf_pattern_make_literal(name)};
    struct tf_rule *grown = tf_patterns_add(&config->patterns, pattern)
                                ? tf_grow(config->rules, config->rule_count, sizeof *grown)
                                : NULL;
    if (!grown) {
        TF_FAIL(&parser->ini, "no memory for this rule");
        return NULL;
    }
    config->rules = grown;
    grown[config->rule_count] = (struct tf_rule){.pattern = name,
                                                 .line = parser->ini.line,
                                                 .to_ns = TF_ENDLESS,
                                                 .level = TF_NO_DETAIL,
                                                 .every = 1,
                                                 .limit = TF_ENDLESS,
                                                 .cycles = 1,
                                                 .script_timeout_ns = DEFAULT_SCRIPT_TIMEOUT_NS,
                                                 .then = TF_NO_DETAIL};
    return &grown[config->rule_count++];
}

static bool begin_rule(struct rule_parser *parser)
{
    char *name = parser->ini.region;
    bool quoted = *name == '"';
    const char *rest = quoted ? unquote_name(name) : "";
    if (!rest || *rest)
        return TF_FAIL(&parser->ini, "bad name in quotes: it fills the brackets, and " ESCAPES);
    parser->rule = add_rule(parser, name, quoted);
    memset(parser->key_lines, 0, sizeof parser->key_lines);
    return parser->rule;
}

static bool parse_script(char *text, char ***script)
{
    *script = calloc(strlen(text) / 2 + 2, sizeof **script);
    for (size_t i = 0; *script && ((*script)[i] = tf_next_word(&text)); i++)
        ;
    return *script && (*script)[0] && (*script)[0][0] != '\0';
}

static bool parse_positive(const char *text, uint64_t *count)
{
    return tf_parse_count(text, count) && *count;
}

/* A time of 0 is the same as "off", and both give `off_ns`. */
static bool parse_time_or_off(const char *text, uint64_t off_ns, uint64_t *ns)
{
    bool on = true;
    *ns = 0;
    bool valid = (tf_parse_switch(text, &on) && !on) || tf_parse_time(text, ns);
    *ns = *ns ? *ns : off_ns;
    return valid;
}

static bool parse_value(struct tf_rule *rule, enum key key, char *text)
{
    switch (key) {
    case KEY_LEVEL:
        return tf_parse_level(text, &rule->level);
    case KEY_THEN:
        return tf_parse_level(text, &rule->then);
    case KEY_SKIP:
        return tf_parse_count(text, &rule->skip);
    case KEY_EVERY:
        return parse_positive(text, &rule->every);
    case KEY_LIMIT:
        return parse_positive(text, &rule->limit);
    case KEY_CYCLES:
        rule->cycles = TF_ENDLESS;
        return tf_same_word(text, "forever") || parse_positive(text, &rule->cycles);
    case KEY_RANKS:
        return tf_ranges_parse(&rule->ranks, text, 0);
    case KEY_THREADS:
        return tf_ranges_parse(&rule->threads, text, 0);
    case KEY_FROM:
        return tf_parse_time(text, &rule->from_ns);
    case KEY_TO:
        return tf_parse_time(text, &rule->to_ns);
    case KEY_SNAPSHOT:
        return tf_parse_switch(text, &rule->snapshot);
    case KEY_SCRIPT:
        return parse_script(text, &rule->script);
    case KEY_SCRIPT_TIMEOUT:
        return parse_time_or_off(text, TF_ENDLESS, &rule->script_timeout_ns);
    case KEY_PAUSE:
        rule->pause_ns = TF_ENDLESS;
        return tf_same_word(text, "signal") || parse_time_or_off(text, 0, &rule->pause_ns);
    case KEY_RELOAD:
        return tf_parse_switch(text, &rule->reload);
    case KEY_N:
        break;
    }
    return false;
}

static bool unknown_key(const struct tf_ini *ini)
{
    if (tf_setting_find(ini->key))
        return TF_FAIL(ini, "%s belongs under [settings]", ini->key);
    struct tf_nearest nearest = {.word = ini->key};
    for (unsigned key = 0; key < KEY_N; key++)
        tf_nearest_offer(&nearest, keys[key].name);
    for (unsigned level = 0; level < TF_DETAIL_N; level++)
        tf_nearest_offer(&nearest, tf_detail_name(level));
    tf_nearest_offer(&nearest, "within");
    return TF_FAIL(ini, "unknown key '%.60s' in a rule; did you mean %s?", ini->key, nearest.best);
}

/* The colon of "NAME: LIST", or null. Those of "::" and "\:" are part of the name. */
static char *find_list_colon(const char *text)
{
    char *colon = strrchr(text, ':');
    return colon && colon > text && (colon[-1] == ':' || colon[-1] == '\\') ? NULL : colon;
}

static bool seems_to_end_in_list(const char *name)
{
    const char *colon = find_list_colon(name);
    struct tf_ranges ranges = {0};
    bool is_list = colon && tf_ranges_parse(&ranges, colon + 1, 1);
    tf_ranges_free(&ranges);
    return is_list;
}

/* Takes the value apart, in place. `list` stays as it is if there is none. */
static bool split_within(const struct tf_ini *ini, char **name, const char **list)
{
    bool quoted = *ini->value == '"';
    *name = quoted ? ini->value : tf_ini_unquote(ini->value);
    char *rest = quoted ? unquote_name(*name) : NULL;
    char *colon = rest ? tf_skip_blanks(rest) : find_list_colon(*name);
    if (quoted ? !rest || (*colon && *colon != ':') : **name == '\'')
        return TF_FAIL(ini,
                       "bad name in quotes: write \"NAME\" or \"NAME\": INVOCATIONS; " ESCAPES);
    if (colon && *colon) {
        *colon = '\0';
        *list = colon + 1;
    } else if (quoted && seems_to_end_in_list(*name)) {
        return TF_FAIL(ini,
                       "\"%.60s\" may be a name with invocations; put those after the quotes, or "
                       "add ': all' if it is one name",
                       *name);
    }
    *name = quoted ? *name : tf_trim(*name);
    return **name ||
           TF_FAIL(ini, "within lacks the name of a region, as in within = step: 100-110");
}

static bool read_within(struct rule_parser *parser)
{
    struct tf_config *config = parser->config;
    const struct tf_ini *ini = &parser->ini;
    bool quoted = *ini->value == '"';
    char *name;
    const char *list = "all";
    if (!split_within(ini, &name, &list))
        return false;
    if (config->outer_count == TF_MAX_OUTER_RULES)
        return TF_FAIL(ini, "more than the limit of %d within keys", TF_MAX_OUTER_RULES);

    ptrdiff_t section = parser->rule - config->rules;
    struct tf_rule *outer = add_rule(parser, name, quoted);
    if (!outer)
        return false;
    config->outer_count++;
    parser->rule = &config->rules[section];
    outer->is_outer = true;
    outer->within = parser->rule->within;
    parser->rule->within = config->rule_count - 1;
    if (!tf_ranges_parse(&outer->listed, list, 1))
        return TF_FAIL(ini,
                       "bad invocations '%.80s' of '%.60s'; allowed: " INVOCATIONS
                       "; after a name with a colon, add ': all'",
                       tf_skip_blanks(list), name);
    outer->last = outer->listed.at[outer->listed.count - 1].last;
    return true;
}

static bool read_key(struct rule_parser *parser)
{
    const struct tf_ini *ini = &parser->ini;
    enum tf_detail level;
    if (tf_parse_level(ini->key, &level)) {
        const char *text = tf_ini_unquote(ini->value);
        return (tf_ranges_parse(&parser->rule->invocations[level], text, 1) &&
                tf_ranges_parse(&parser->rule->listed, text, 1)) ||
               TF_FAIL(ini, "bad value '%.80s' for %s; allowed: " INVOCATIONS, text, ini->key);
    }
    if (tf_same_word(ini->key, "within"))
        return read_within(parser);
    enum key key = KEY_LEVEL;
    while (key < KEY_N && !tf_same_word(ini->key, keys[key].name))
        key++;
    if (key == KEY_N)
        return unknown_key(ini);
    if (parser->key_lines[key])
        return TF_FAIL(ini, "%s is already set on line %u", keys[key].name, parser->key_lines[key]);
    parser->key_lines[key] = ini->line;
    char *text = key == KEY_SCRIPT ? ini->value : tf_ini_unquote(ini->value);
    return parse_value(parser->rule, key, text) ||
           TF_FAIL(ini, "bad value '%.80s' for %s; allowed: %s", text, keys[key].name,
                   keys[key].allowed);
}

/* Fills in what the keys imply, and refuses what could never take effect. */
static bool end_rule(struct rule_parser *parser)
{
    struct tf_rule *rule = parser->rule;
    const unsigned *lines = parser->key_lines;
    if (!rule)
        return true;
    parser->rule = NULL;
    if (!rule->listed.count && !lines[KEY_LEVEL])
        rule->level = TF_DETAIL_FULL;
    if (rule->script && !lines[KEY_SNAPSHOT])
        rule->snapshot = true;
    rule->last = tf_rule_last(rule);

    if (!rule->last)
        return FAIL(parser, rule->line, "skip and every leave none of the listed invocations");
    if (rule->to_ns <= rule->from_ns)
        return FAIL(parser, lines[KEY_TO], "'to' must be later than 'from'");
    if (lines[KEY_SCRIPT_TIMEOUT] && !rule->script)
        return FAIL(parser, lines[KEY_SCRIPT_TIMEOUT], "script_timeout needs a script");
    bool acts = rule->snapshot || rule->script || rule->pause_ns || rule->reload || lines[KEY_THEN];
    if (rule->last == TF_ENDLESS && ((acts && !lines[KEY_TO]) || rule->cycles != 1))
        return FAIL(parser, rule->line,
                    "then, snapshot, script, pause, reload and cycles act when a rule reaches its "
                    "limit, and this one has none; add limit = N");
    if (lines[KEY_THEN] && rule->cycles == TF_ENDLESS && !lines[KEY_TO])
        return FAIL(parser, lines[KEY_THEN], "'then' follows the last cycle, and there is no last");

    struct tf_rule *rules = parser->config->rules;
    for (uint32_t i = rule->within; i; i = rules[i].within) {
        rules[i].ranks = rule->ranks;
        if (lines[KEY_THEN] && rules[i].last == TF_ENDLESS && !lines[KEY_TO])
            return FAIL(parser, rules[i].line,
                        "'then' acts in the last listed invocation of '%.60s', and there is no "
                        "last; list some, as in within = NAME: 1-10",
                        rules[i].pattern);
    }
    return true;
}

static bool have_same_outers(const struct tf_rule *rules, const struct tf_rule *a,
                             const struct tf_rule *b)
{
    while (a->within && b->within) {
        a = &rules[a->within];
        b = &rules[b->within];
        if (strcmp(a->pattern, b->pattern) != 0 || !tf_ranges_equal(&a->listed, &b->listed))
            return false;
    }
    return !a->within && !b->within;
}

/* The earlier rule that the one with this pattern hides, or null. Sorting has put equal patterns
 * side by side. */
static const struct tf_rule *hidden_by(const struct tf_config *config,
                                       const struct tf_pattern *pattern)
{
    const struct tf_rule *rule = &config->rules[pattern->number - 1];
    if (rule->is_outer || rule->ranks.count || rule->threads.count)
        return NULL;
    for (const struct tf_pattern *other = pattern; other != config->patterns.at;) {
        other--;
        if (other->literal != pattern->literal || strcmp(other->text, pattern->text) != 0)
            break;
        const struct tf_rule *earlier = &config->rules[other->number - 1];
        if (!earlier->is_outer && (!rule->within || have_same_outers(config->rules, rule, earlier)))
            return earlier;
    }
    return NULL;
}

static bool check_repeats(const struct rule_parser *parser)
{
    const struct tf_config *config = parser->config;
    for (uint32_t i = 1; i < config->patterns.count; i++) {
        const struct tf_pattern *pattern = &config->patterns.at[i];
        const struct tf_rule *hidden = hidden_by(config, pattern);
        if (hidden)
            return FAIL(parser, config->rules[pattern->number - 1].line,
                        "this rule for '%.60s' hides the one on line %u, since the last match "
                        "applies; join them, or limit this one with ranks, threads or within",
                        pattern->text, hidden->line);
    }
    return true;
}

static bool parse(struct rule_parser *parser)
{
    struct tf_ini *ini = &parser->ini;
    while (tf_ini_next(ini)) {
        if (!ini->key)
            ini->failed = !end_rule(parser) || (ini->region && !begin_rule(parser));
        else if (parser->rule)
            ini->failed = !read_key(parser);
    }
    if (ini->failed || !end_rule(parser))
        return false;
    tf_patterns_sort(&parser->config->patterns);
    return check_repeats(parser);
}

struct tf_config *tf_config_parse(char *text, const char *name, struct tf_error error)
{
    struct tf_config *config = calloc(1, sizeof *config);
    if (!config) {
        tf_error_set(error, "no memory to read %s", name);
        free(text);
        return NULL;
    }
    config->text = text;
    struct rule_parser parser = {config, .ini = {.rest = text, .file = name, .error = error}};
    if (parse(&parser))
        return config;
    tf_config_free(config);
    return NULL;
}

struct tf_config *tf_config_load(const char *path, struct tf_error error)
{
    char *text = tf_text_load(path, error);
    return text ? tf_config_parse(text, path, error) : NULL;
}

void tf_config_free(struct tf_config *config)
{
    if (!config)
        return;
    for (uint32_t i = 0; i < config->rule_count; i++) {
        struct tf_rule *rule = &config->rules[i];
        for (unsigned level = 0; level < TF_DETAIL_N; level++)
            tf_ranges_free(&rule->invocations[level]);
        tf_ranges_free(&rule->listed);
        if (!rule->is_outer)
            tf_ranges_free(&rule->ranks);
        tf_ranges_free(&rule->threads);
        free(rule->script);
    }
    free(config->patterns.at);
    free(config->rules);
    free(config->text);
    free(config);
}

const struct tf_rule *tf_config_match(const struct tf_config *config, const char *name,
                                      const char *mangled, const struct tf_rule *before)
{
    uint32_t end = before ? (uint32_t)(before - config->rules) + 1 : UINT32_MAX;
    uint32_t number = tf_patterns_find(&config->patterns, tf_name_forms(name), 0, end);

    /* A symbol counts only when it is named in full: "*init*" must not match letters that
     * only the mangled name has. */
    struct tf_patterns literals = config->patterns;
    literals.count = literals.literal_count;
    number = tf_patterns_find(&literals, tf_name_whole(mangled), number, end);
    return number ? &config->rules[number - 1] : NULL;
}
