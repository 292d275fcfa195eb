#include "commands/select/query.h"

#include <stdlib.h>
#include <string.h>

#include "commands/select/parameters.h"
#include "settings/value.h"

#define MAX_TERMS 2000
#define MAX_NESTING 100
#define MAX_DIRECTIVES 64
#define EVERYTHING 0

struct query_parser {
    struct tf_query *query;
    struct tf_lexer lexer;
    bool has_profile;
    unsigned nesting;
    struct tf_names names;
    struct tf_map term_of_name;
};

static const struct tf_selector *find_selector(const char *name)
{
    const struct tf_selector *selector = tf_selectors;
    while (selector->name && !tf_same_word(name, selector->name))
        selector++;
    return selector->name ? selector : NULL;
}

static uint32_t term_of(struct query_parser *parser, const char *name)
{
    return tf_map_get(&parser->term_of_name, tf_names_add(&parser->names, name));
}

static bool add_term(struct query_parser *parser, const struct tf_selector *selector,
                     uint32_t *term, uint32_t second)
{
    if (parser->query->terms.count > MAX_TERMS)
        return tf_lexer_fail(&parser->lexer, parser->lexer.token,
                             "more than the limit of %d selectors", MAX_TERMS);
    *TF_APPEND(parser->query->terms) =
        (struct tf_term){.selector = selector, .inputs = {*term, second}};
    *term = (uint32_t)parser->query->terms.count - 1;
    return true;
}

static const struct tf_selector *take_selector(struct query_parser *parser)
{
    struct tf_token token = parser->lexer.token;
    if (!tf_lexer_expect(&parser->lexer, TF_TOKEN_WORD, "a selector"))
        return NULL;
    char *name = tf_token_text(token);
    const char *unprefixed = tf_after_word(name, "talp_"); /* as CaPI has them */
    const struct tf_selector *selector = find_selector(unprefixed ? unprefixed : name);
    if (!selector && term_of(parser, name) != TF_NONE) {
        tf_lexer_fail(&parser->lexer, token, "%.60s is a set; write %%%.60s", name, name);
    } else if (!selector) {
        struct tf_nearest nearest = {.word = name};
        for (const struct tf_selector *known = tf_selectors; known->name; known++)
            tf_nearest_offer(&nearest, known->name);
        tf_lexer_fail(&parser->lexer, token, "unknown selector '%.60s'; did you mean %s?", name,
                      nearest.best);
    }
    free(name);
    return selector;
}

/* `*term` is the first input, and becomes the result. `second` is TF_NONE without a pair. */
static bool parse_selector(struct query_parser *parser, uint32_t *term, uint32_t second)
{
    struct tf_lexer *lexer = &parser->lexer;
    struct tf_token token = lexer->token;
    const struct tf_selector *selector = take_selector(parser);
    if (!selector)
        return false;
    if (selector->input_count == 2 && second == TF_NONE)
        return tf_lexer_fail(lexer, token, "%s takes two sets: [A, B] |> %s", selector->name,
                             selector->name);
    if (selector->input_count == 1 && second != TF_NONE)
        return tf_lexer_fail(lexer, token, "%s takes one set, not two", selector->name);
    if (selector->needs_profile && !parser->has_profile)
        return tf_lexer_fail(lexer, token, "%s needs a run's profile: give --profile DIR",
                             selector->name);
    return add_term(parser, selector, term, second == TF_NONE ? EVERYTHING : second) &&
           tf_arguments_parse(lexer, selector->parameters,
                              &parser->query->terms.at[*term].arguments);
}

static bool parse_reference(struct query_parser *parser, uint32_t *term)
{
    struct tf_token token = tf_lexer_take(&parser->lexer);
    char *name = tf_token_text(token);
    *term = term_of(parser, name);
    if (*term == TF_NONE)
        tf_lexer_fail(&parser->lexer, token, "no set called %.60s is defined before this", name);
    free(name);
    return *term != TF_NONE;
}

static bool parse_set(struct query_parser *parser, uint32_t *term);

static bool parse_source(struct query_parser *parser, uint32_t *term)
{
    struct tf_lexer *lexer = &parser->lexer;
    uint32_t second;
    *term = EVERYTHING;
    if (lexer->token.kind == TF_TOKEN_WORD)
        return parse_selector(parser, term, TF_NONE);
    if (lexer->token.kind == TF_TOKEN_REFERENCE)
        return parse_reference(parser, term);
    if (tf_lexer_accept(lexer, '('))
        return parse_set(parser, term) && tf_lexer_expect(lexer, ')', "')'");
    if (tf_lexer_accept(lexer, '['))
        return parse_set(parser, term) && tf_lexer_expect(lexer, ',', "',' and a second set") &&
               parse_set(parser, &second) && tf_lexer_expect(lexer, ']', "']'") &&
               tf_lexer_expect(lexer, TF_TOKEN_PIPE, "'|>' after a pair") &&
               parse_selector(parser, term, second);
    return tf_lexer_expect(lexer, TF_TOKEN_EVERYTHING, "a selector, %NAME, %% or '('");
}

static bool parse_pipeline(struct query_parser *parser, uint32_t *term)
{
    bool ok = parse_source(parser, term);
    while (ok && tf_lexer_accept(&parser->lexer, TF_TOKEN_PIPE))
        ok = parse_selector(parser, term, TF_NONE);
    return ok;
}

static bool parse_meet(struct query_parser *parser, uint32_t *term)
{
    uint32_t second;
    bool ok = parse_pipeline(parser, term);
    while (ok && tf_lexer_accept(&parser->lexer, '&'))
        ok = parse_pipeline(parser, &second) &&
             add_term(parser, find_selector("intersect"), term, second);
    return ok;
}

static bool parse_set(struct query_parser *parser, uint32_t *term)
{
    struct tf_lexer *lexer = &parser->lexer;
    *term = EVERYTHING;
    if (++parser->nesting > MAX_NESTING)
        return tf_lexer_fail(lexer, lexer->token, "nested deeper than the limit of %d",
                             MAX_NESTING);
    uint32_t second;
    bool ok = parse_meet(parser, term);
    while (ok && (lexer->token.kind == '|' || lexer->token.kind == '-')) {
        const char *operation = tf_lexer_take(lexer).kind == '|' ? "join" : "subtract";
        ok =
            parse_meet(parser, &second) && add_term(parser, find_selector(operation), term, second);
    }
    parser->nesting--;
    return ok;
}

static bool parse_level(struct tf_lexer *lexer, struct tf_directive *directive)
{
    struct tf_token token = lexer->token;
    if (!tf_lexer_expect(lexer, TF_TOKEN_STRING, "a level in quotes, such as \"full:4,10-12\""))
        return false;
    char *text = tf_token_text(token);
    char *ranges = text;
    const char *name = tf_trim(strsep(&ranges, ":"));
    enum tf_detail level;
    bool ok = false;
    if (!tf_parse_level(name, &level))
        tf_lexer_fail(lexer, token, "unknown level '%.40s'; allowed: " TF_LEVEL_WORDS, name);
    else if (!(ok = tf_ranges_parse(&directive->invocations[level], ranges ? ranges : "all", 1)))
        tf_lexer_fail(lexer, token, "bad invocations '%.40s'; they count from 1, as in 4,10-12",
                      ranges ? ranges : "");
    free(text);
    return ok;
}

/* With no level given, the selected functions are recorded and nothing else is. A higher level
 * would hold for everything beneath them. */
static void annotate_all(struct tf_directive *directive)
{
    tf_ranges_parse(&directive->invocations[TF_DETAIL_ANNOTATE], "all", 1);
}

static bool parse_directive(struct query_parser *parser)
{
    struct tf_lexer *lexer = &parser->lexer;
    if (lexer->token.kind != TF_TOKEN_WORD ||
        tf_after_word(lexer->token.start, "instrument") != lexer->token.end)
        return tf_lexer_unexpected(lexer, "'instrument' after '!'");
    if (parser->query->directives.count == MAX_DIRECTIVES)
        return tf_lexer_fail(lexer, lexer->token, "more than the limit of %d directives",
                             MAX_DIRECTIVES);
    tf_lexer_take(lexer);
    struct tf_directive *directive = TF_APPEND(parser->query->directives);
    bool ok = tf_lexer_expect(lexer, '(', "'('") && parse_set(parser, &directive->term);
    if (lexer->token.kind != ',')
        annotate_all(directive);
    while (ok && tf_lexer_accept(lexer, ','))
        ok = parse_level(lexer, directive);
    return ok && tf_lexer_expect(lexer, ')', "',' or ')'");
}

static bool parse_definition(struct query_parser *parser, uint32_t *term)
{
    char *name = tf_token_text(tf_lexer_take(&parser->lexer));
    uint32_t index = tf_names_add(&parser->names, name);
    free(name);
    tf_lexer_take(&parser->lexer);
    if (!parse_set(parser, term))
        return false;
    tf_map_put(&parser->term_of_name, index, *term);
    return true;
}

static bool parse_statements(struct query_parser *parser)
{
    struct tf_lexer *lexer = &parser->lexer;
    uint32_t last = TF_NONE;
    bool ok = true;
    while (ok && lexer->token.kind != TF_TOKEN_END) {
        if (tf_lexer_accept(lexer, ';'))
            continue;
        if (tf_lexer_accept(lexer, '!')) {
            ok = parse_directive(parser);
        } else if (lexer->token.kind == TF_TOKEN_WORD &&
                   tf_token_at(lexer->token.end).kind == '=') {
            ok = parse_definition(parser, &last);
        } else {
            /* A set without a name is of use only as the result, so an operator is missing. */
            ok = parse_set(parser, &last);
            while (ok && tf_lexer_accept(lexer, ';'))
                ;
            if (ok && parser->query->directives.count)
                return tf_lexer_fail(lexer, lexer->token, "the set before this is not used");
            ok = ok && tf_lexer_expect(lexer, TF_TOKEN_END, "'|>', '|', '&', '-' or the end");
        }
    }
    if (!ok || parser->query->directives.count)
        return ok;
    if (last == TF_NONE)
        return tf_lexer_unexpected(lexer, "a selector");
    struct tf_directive *directive = TF_APPEND(parser->query->directives);
    directive->term = last;
    annotate_all(directive);
    return true;
}

bool tf_query_parse(struct tf_query *query, const char *text, const char *source, bool has_profile,
                    struct tf_error error)
{
    *query = (struct tf_query){0};
    TF_APPEND(query->terms)->selector = NULL;
    struct query_parser parser = {
        query, {text, source, error, tf_token_at(text)}, .has_profile = has_profile};
    bool ok = parse_statements(&parser);
    tf_names_free(&parser.names);
    tf_map_free(&parser.term_of_name);
    return ok;
}

void tf_query_free(struct tf_query *query)
{
    for (size_t i = 0; i < query->terms.count; i++)
        tf_arguments_free(&query->terms.at[i].arguments);
    for (size_t i = 0; i < query->directives.count; i++)
        for (unsigned level = 0; level < TF_DETAIL_N; level++)
            tf_ranges_free(&query->directives.at[i].invocations[level]);
    free(query->terms.at);
    free(query->directives.at);
}

uint64_t *tf_query_evaluate(const struct tf_query *query, const struct tf_graph *graph,
                            bool with_missed)
{
    size_t count = graph->nodes.count;
    bool *sets = tf_allocate(query->terms.count * count, sizeof *sets);
    memset(sets, true, count);
    for (size_t i = 1; i < query->terms.count; i++) {
        const struct tf_term *term = &query->terms.at[i];
        struct tf_application application = {
            term->selector,
            &term->arguments,
            graph,
            with_missed,
            {sets + term->inputs[0] * count, sets + term->inputs[1] * count}};
        tf_selector_apply(&application, sets + i * count);
    }
    uint64_t *selected = tf_allocate(count, sizeof *selected);
    for (size_t i = 0; i < query->directives.count; i++)
        for (size_t node = 0; node < count; node++)
            selected[node] |= (uint64_t)sets[query->directives.at[i].term * count + node] << i;
    free(sets);
    return selected;
}
