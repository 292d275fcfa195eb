#include "settings/ini.h"

#include "settings/units.h"

static bool starts_comment(char c)
{
    return c == '#' || c == ';';
}

static bool is_quote(char c)
{
    return c == '"' || c == '\'';
}

/* The bracket that ends a section header is the first one with at most a comment after it. */
static char *find_header_end(char *text)
{
    for (bool quoted = false; *text; text++) {
        if (*text == '\\' && text[1]) {
            text++;
        } else if (*text == '"') {
            quoted = !quoted;
        } else if (*text == ']' && !quoted) {
            char next = *tf_skip_blanks(text + 1);
            if (!next || starts_comment(next))
                return text;
        }
    }
    return NULL;
}

static bool read_header(struct tf_ini *ini, char *line)
{
    char *end = find_header_end(line);
    if (!end)
        return TF_FAIL(ini, "'%.60s' lacks its closing bracket or quote", line);
    *end = '\0';
    char *name = tf_trim(line + 1);
    ini->key = ini->value = ini->region = NULL;
    if (tf_same_word(name, "settings")) {
        ini->section = TF_INI_SETTINGS;
        return true;
    }
    const char *after = tf_after_word(name, "region");
    if (!after || !tf_is_blank(*after))
        return TF_FAIL(ini, "unknown section [%.60s]; allowed: [settings], [region NAME]", name);
    ini->section = TF_INI_REGION;
    ini->region = tf_skip_blanks(after);
    return true;
}

static void cut_comment(char *value)
{
    char quote = 0;
    for (char *c = value; *c; c++) {
        bool starts_word = c == value || tf_is_blank(c[-1]);
        if (quote) {
            if (*c == quote)
                quote = 0;
        } else if (starts_word && is_quote(*c)) {
            quote = *c;
        } else if (starts_word && starts_comment(*c)) {
            *c = '\0';
            return;
        }
    }
}

static bool read_key(struct tf_ini *ini, char *line)
{
    char *sign = strpbrk(line, "=:");
    if (!sign || sign == line)
        return TF_FAIL(ini, "'%.60s' is neither a [section] nor KEY = VALUE", line);
    *sign = '\0';
    cut_comment(sign + 1);
    ini->key = tf_trim(line);
    ini->value = tf_trim(sign + 1);
    return true;
}

static bool read_top_key(struct tf_ini *ini)
{
    uint64_t format;
    if (!tf_same_word(ini->key, "format"))
        return TF_FAIL(ini,
                       "'%.60s' comes before any section; put it under [settings] or "
                       "[region NAME]",
                       ini->key);
    if (!tf_parse_count(tf_ini_unquote(ini->value), &format) || format != TF_CONFIG_FORMAT)
        return TF_FAIL(ini, "format '%.20s' is unknown; this tracefit reads format %d", ini->value,
                       TF_CONFIG_FORMAT);
    return true;
}

bool tf_ini_next(struct tf_ini *ini)
{
    while (ini->rest && !ini->failed) {
        char *line = tf_trim(strsep(&ini->rest, "\n"));
        ini->line++;
        if (!*line || starts_comment(*line))
            continue;
        if (!(*line == '[' ? read_header(ini, line) : read_key(ini, line)))
            ini->failed = true;
        else if (ini->key && ini->section == TF_INI_TOP)
            ini->failed = !read_top_key(ini);
        else
            return true;
    }
    return false;
}

char *tf_ini_unquote(char *value)
{
    size_t length = strlen(value);
    if (length < 2 || !is_quote(*value) || value[length - 1] != *value)
        return value;
    value[length - 1] = '\0';
    return value + 1;
}
