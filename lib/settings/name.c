#include "settings/name.h"

#include <stdlib.h>

#include "base/hash.h"
#include "settings/text.h"

static int depth_change(char c)
{
    return (c == '<' || c == '(') - (c == '>' || c == ')');
}

/* Steps back from a closing bracket before `end` to the one that opens it. 0 if there is none. */
static size_t opening(const char *name, size_t end, char open, char close)
{
    size_t depth = 0;
    while (end--) {
        depth += name[end] == close;
        if (name[end] == open && --depth == 0)
            return end;
    }
    return 0;
}

/* Where the parameter list starts, with the ABI tags before it. 0 if there is none. */
static size_t parameters_start(const char *name, size_t length)
{
    const char *close = memrchr(name, ')', length);
    if (!close || (close[1] && close[1] != ' '))
        return 0; /* as in "(anonymous namespace)::f" */
    if (strstr(close, "omp_"))
        return 0; /* "f() [clone .omp_outlined]" is a parallel region in f, not a call of f */
    size_t start = opening(name, (size_t)(close - name) + 1, '(', ')');
    if (start && name[start - 1] == ' ')
        return 0; /* a user's region, such as "solve (phase 1)" */
    while (start && name[start - 1] == ']') {
        size_t tag = opening(name, start, '[', ']');
        if (!tf_starts_with(name + tag, "[abi:"))
            break;
        start = tag;
    }
    return start;
}

/* Only templates show their return type. It ends at the last blank outside all brackets. */
static size_t return_type_end(const char *name, size_t length)
{
    size_t end = 0;
    int depth = 0;
    if (name[length - 1] != '>')
        return 0;
    for (size_t i = 0; i < length; i++) {
        bool starts_word = i == 0 || name[i - 1] == ' ' || name[i - 1] == ':';
        if (!depth && starts_word && tf_starts_with(name + i, "operator"))
            break;
        depth += depth_change(name[i]);
        if (!depth && name[i] == ' ' && !tf_starts_with(name + i, " const::"))
            end = i + 1;
    }
    return end;
}

struct tf_name_forms tf_name_whole(const char *text)
{
    if (!text || !*text)
        return (struct tf_name_forms){0};
    return (struct tf_name_forms){1, {{text, strlen(text)}}};
}

struct tf_name_forms tf_name_forms(const char *name)
{
    struct tf_name_forms forms = tf_name_whole(name);
    size_t end = forms.count ? parameters_start(name, forms.at[0].length) : 0;
    if (!end)
        return forms;
    size_t start = return_type_end(name, end);
    if (start) {
        forms.at[forms.count++] = (struct tf_span){name + start, forms.at[0].length - start};
        forms.at[forms.count++] = (struct tf_span){name, end};
    }
    forms.at[forms.count++] = (struct tf_span){name + start, end - start};
    return forms;
}

/* What GCC and other demanglers write, and what ours does. None grows more than twofold. The last
 * keeps its ">>" from being spaced out like the end of nested templates. */
static const char *const spellings[][2] = {
    {"{anonymous}", "(anonymous namespace)"},
    {"std::basic_ostream<char, std::char_traits<char> >", "std::ostream"},
    {"std::basic_istream<char, std::char_traits<char> >", "std::istream"},
    {"std::basic_iostream<char, std::char_traits<char> >", "std::iostream"},
    {"std::basic_string<char, std::char_traits<char>, std::allocator<char> >", "std::string"},
    {"operator>>", "operator>>"},
};

/* Drops the backslashes before blanks, and spells the pattern as our demangler would. */
static char *respell(const char *pattern)
{
    size_t size = strlen(pattern) + 1;
    char *result = malloc(3 * size);
    if (!result)
        return NULL;
    char *plain = result + 2 * size, *out = plain;
    for (const char *in = pattern; *in; in++)
        if (*in != '\\' || in[1] != ' ')
            *out++ = *in;
    *out = '\0';
    out = result;
    for (const char *in = plain; *in;) {
        size_t i = 0, count = sizeof spellings / sizeof *spellings;
        while (i < count && !tf_starts_with(in, spellings[i][0]))
            i++;
        if (i < count) {
            out = stpcpy(out, spellings[i][1]);
            in += strlen(spellings[i][0]);
        } else {
            *out++ = *in++;
            if (in[-1] == '>' && *in == '>')
                *out++ = ' ';
        }
    }
    *out = '\0';
    return result;
}

static bool is_letter(char c)
{
    return c == '_' || tf_is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static bool is_operator(const char *start, const char *at)
{
    return (at == start || !is_letter(at[-1])) && tf_starts_with(at, "operator") &&
           !is_letter(at[8]);
}

/* Returns the parenthesis that opens the parameters, or the end. `*name` is moved past the return
 * type. */
static char *find_parameters(char **name)
{
    char *start = *name, *at = start;
    for (int depth = 0; *at; depth += depth_change(*at++)) {
        if (depth)
            continue;
        if (is_operator(start, at))
            return strchrnul(at + strlen("operator") + (tf_starts_with(at, "operator()") ? 2 : 0),
                             '(');
        if (*at == '(' && !tf_starts_with(at, "(anonymous "))
            break;
        if (*at == ' ')
            *name = at + 1;
    }
    return at;
}

/* The parenthesis that closes the one at `open`, or null. */
static const char *closing(const char *open)
{
    for (int depth = 0; *open; open++)
        if ((depth += (*open == '(') - (*open == ')')) == 0)
            return open;
    return NULL;
}

/* A star after a blank, a comma or the parenthesis is a wildcard. After a type it is a pointer. */
static bool has_wildcard(const char *start, const char *end)
{
    for (const char *at = start; at < end; at++)
        if (*at == '?' || (*at == '*' && (at == start || (strchr("(, ", at[-1]) && at[1] != ')'))))
            return true;
    return false;
}

size_t tf_without_template_arguments(struct tf_span name, char *out, size_t size)
{
    size_t length = 0;
    bool in_operator = false;
    int depth = 0;
    for (const char *at = name.text; at < name.text + name.length && length < size; at++) {
        in_operator |= !depth && is_operator(name.text, at);
        bool opens =
            *at == '<' && (!in_operator || depth || at[-1] == ' ' || !strchr("r<", at[-1]));
        if (opens && !depth && length && out[length - 1] == ' ')
            length--;
        depth += opens;
        if (!depth)
            out[length++] = *at;
        depth -= depth && *at == '>';
    }
    return length;
}

bool tf_signature_parse(struct tf_signature *signature, const char *pattern)
{
    char *text = strpbrk(pattern, " ({") ? respell(pattern) : NULL, *name = text;
    if (!text)
        return false;
    char *open = find_parameters(&name);
    const char *close = *open ? closing(open) : NULL, *rest = close ? close + 1 : "*";
    size_t length = (size_t)(open - name);
    *signature = (struct tf_signature){.name = text,
                                       .is_const = tf_starts_with(rest, " const"),
                                       .maybe_const = *rest == '*',
                                       .has_return_type = name > text,
                                       .is_template = strstr(rest, "[with ") != NULL};
    if (close && !has_wildcard(open + 1, close))
        signature->parameters = (struct tf_span){open + 1, (size_t)(close - open - 1)};
    /* Without a return type, a pattern with wildcards for parameters means what it says. */
    bool says_more =
        signature->has_return_type || signature->parameters.text || strstr(pattern, "{anonymous}");
    if (!says_more || !length || (*rest && *rest != ' ' && strcmp(rest, "*") != 0)) {
        free(text);
        return false;
    }
    memmove(text, name, length);
    if (signature->is_template)
        length = tf_without_template_arguments((struct tf_span){text, length}, text, length);
    text[length] = '\0';
    return true;
}

struct tf_demangled tf_demangled_of(const char *name)
{
    struct tf_name_forms forms = tf_name_forms(name);
    struct tf_demangled function = {.name = forms.at[forms.count ? forms.count - 1 : 0],
                                    .has_return_type = forms.count > 2};
    const char *open =
        forms.count > 1 ? strchr(function.name.text + function.name.length, '(') : NULL;
    const char *close = open ? closing(open) : NULL;
    if (close) {
        function.parameters = (struct tf_span){open + 1, (size_t)(close - open - 1)};
        function.is_const = tf_starts_with(close, ") const");
    }
    return function;
}

/* A parameter's type, whatever the order of its words. */
struct type {
    uint64_t words; /* a sum of the words' hashes */
    bool is_named;  /* it has a word that is no keyword */
    bool is_reference;
};

static bool is_among(const char *word, size_t length, const char *list)
{
    for (const char *at = list; is_letter(*word) && (at = memmem(at, strlen(at), word, length));
         at++)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

/* Takes one parameter off the list. A top-level const, as in "const int n", is in no symbol. */
static struct type take_type(struct tf_span *list)
{
    const char *at = list->text, *end = at + list->length;
    struct type type = {0};
    uint64_t const_words = 0;
    for (int depth = 0; at < end && (depth || *at != ',');) {
        const char *word = at++;
        while (is_letter(*word) && at < end && is_letter(*at))
            at++;
        size_t length = (size_t)(at - word);
        uint64_t hash = tf_hash_prefix(TF_HASH_SEED, word, length);
        depth += depth_change(*word);
        type.is_reference |= *word == '&' && !depth;
        if (*word == '*' || *word == '&' || *word == '>') {
            type.words += const_words;
            const_words = 0;
        }
        if (is_among(word, length, " const "))
            const_words += hash;
        else if (*word != ' ' && *word != '\\' &&
                 !is_among(word, length, " int __restrict__ restrict "))
            type.words += hash * hash;
        type.is_named |=
            is_letter(*word) && !is_among(word, length,
                                          " const volatile signed unsigned short long int char "
                                          "float double bool void __restrict__ ");
    }
    at += at < end;
    *list = (struct tf_span){at, (size_t)(end - at)};
    return type;
}

bool tf_signature_admits(const struct tf_signature *signature, const struct tf_demangled *function)
{
    /* Where the symbol has the return type, the pattern is compared as it is written. */
    if (function->has_return_type && signature->has_return_type && !signature->is_template)
        return false;
    struct tf_span wanted = signature->parameters, own = function->parameters;
    if (!wanted.text || !own.text)
        return signature->has_return_type || own.text;
    if (signature->is_const != function->is_const && !signature->maybe_const)
        return false;
    while (wanted.length && own.length) {
        struct type a = take_type(&wanted), b = take_type(&own);
        bool may_be_typedef = a.is_named &&
                              (signature->has_return_type || signature->is_template) &&
                              (b.is_reference || !a.is_reference);
        if (a.words != b.words && !may_be_typedef)
            return false;
    }
    return wanted.length == own.length;
}
