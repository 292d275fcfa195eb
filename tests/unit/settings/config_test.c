/* Rules: which one applies to a name, and what it gives each invocation. */
#include "files.h"
#include "settings/config.h"
#include "suite.h"

static char text[512];
static const struct tf_error error = {text, sizeof text};

static struct tf_config *load(const char *path)
{
    struct tf_config *config = tf_config_load(path, error);
    ck_assert_msg(config, "%s", text);
    return config;
}

static const struct tf_rule *rule_for(const struct tf_config *config, const char *name,
                                      const char *mangled, int64_t rank, int64_t thread)
{
    const struct tf_rule *rule = NULL;
    do
        rule = tf_config_match(config, name, mangled, rule);
    while (rule && !tf_rule_covers(rule, rank, thread));
    return rule;
}

/* One letter for each invocation from 1: its level's first, or a dot. A comma follows the end of a
 * cycle, and an exclamation mark the end of the rule. */
static const char *verdicts(const struct tf_rule *rule, uint64_t count)
{
    char *out = text;
    for (uint64_t invocation = 1; invocation <= count; invocation++) {
        struct tf_verdict verdict = tf_rule_judge(rule, invocation);
        *out++ = "ocabfX."[verdict.level];
        if (verdict.ends_cycle)
            *out++ = verdict.ends_rule ? '!' : ',';
    }
    *out = '\0';
    return text;
}

START_TEST(the_golden_file)
{
    struct tf_config *config = load(SAMPLES "/golden.ini");
    ck_assert_uint_eq(config->rule_count, 4);
    ck_assert_str_eq(verdicts(rule_for(config, "timestep(Grid&)", NULL, 3, 1), 14),
                     "bbbfb....fff!..");

    const struct tf_rule *rule = rule_for(config, "solve_x", NULL, 0, 0);
    ck_assert_uint_eq(rule->last, 1911);
    ck_assert_int_eq(rule->then, TF_DETAIL_OFF);

    const char *name = "Grid::operator[](char const*)";
    ck_assert_ptr_null(rule_for(config, "Grid::operator[](char const**)", NULL, 0, 0));
    ck_assert_ptr_null(rule_for(config, name, NULL, 3, 0));
    ck_assert_ptr_null(rule_for(config, name, NULL, 4, 1));
    rule = rule_for(config, name, NULL, 7, TF_ANY);
    ck_assert_uint_eq(rule->from_ns, 90000000000);
    ck_assert_uint_eq(rule->to_ns, 28800000000000);

    rule = rule_for(config, "tune", NULL, 0, 0);
    ck_assert(rule->snapshot && rule->reload && rule->pause_ns == TF_ENDLESS);
    ck_assert_uint_eq(rule->script_timeout_ns, 30000000000);
    ck_assert_str_eq(rule->script[0], "./tune.py");
    ck_assert_str_eq(rule->script[2], "two words");
    ck_assert_ptr_null(rule->script[3]);
    ck_assert_str_eq(verdicts(rule, 11), "fffff,fffff,f");
    tf_config_free(config);
}
END_TEST

static const char *const schedules[][2] = {
    {"", "ffffffffffff"},
    {"level = count\nfull = 3, 11-", "ccfcccccccff"},
    {"burst = all\nfull = 2\nfull = 4\nforceoff = 4-5", "bfbXXbbbbbbb"},
    {"skip = 2\nevery = 3", "..f..f..f..f"},
    {"skip = 1\nevery = 2\nlimit = 2\ncycles = 2", ".f.f,.f.f!...."},
    {"burst = 2-3\nfull = 3 6 - 9\nlimit = 4", ".bf..ff!....."},
    {"annotate = 4-9\nevery = 2\nthen = off", "....a.a.a!..."},
    {"limit = 1e18\nevery = 1e18", "f..........."},
};

START_TEST(invocations_get_their_levels)
{
    snprintf(text, sizeof text, "[region f]\n%s", schedules[_i][0]);
    struct tf_config *config = load(file_of(text));
    ck_assert_str_eq(verdicts(config->rules, 12), schedules[_i][1]);
    tf_config_free(config);
}
END_TEST

START_TEST(the_limit_agrees_with_counting)
{
    unsigned seed = 7;
    for (int round = 0; round < 20000; round++) {
        struct tf_rule rule = {.level = TF_NO_DETAIL, .last = TF_ENDLESS, .cycles = 1};
        rule.skip = (unsigned)rand_r(&seed) % 8;
        rule.every = 1 + (unsigned)rand_r(&seed) % 4;
        rule.limit = 1 + (unsigned)rand_r(&seed) % 12;
        for (int n = 0; n < 5; n++) {
            int first = 1 + rand_r(&seed) % 40;
            snprintf(text, sizeof text, "%d-%d", first, first + rand_r(&seed) % 9);
            tf_ranges_parse(&rule.invocations[rand_r(&seed) % 3], text, 1);
            tf_ranges_parse(&rule.listed, text, 1);
        }
        uint64_t last = 0;
        for (uint64_t invocation = 1, left = rule.limit; left && invocation < 50; invocation++)
            if (tf_rule_judge(&rule, invocation).level != TF_NO_DETAIL) {
                last = invocation;
                left--;
            }
        if (tf_rule_last(&rule) != last)
            ck_abort_msg("round %d", round);
        for (int level = 0; level < 3; level++)
            tf_ranges_free(&rule.invocations[level]);
        tf_ranges_free(&rule.listed);
    }
}
END_TEST

START_TEST(the_last_rule_that_covers_the_caller_applies)
{
    struct tf_config *config =
        load(file_of("[region *]\n[region step]\n[region step]\nranks = 1\n"
                     "[region _Z1gv]\n[region a[0-9]] # [x]\n"
                     "[region \"q\\\"] #\\x0a\"]\n[region v::operator[]]\n"));
    ck_assert_uint_eq(rule_for(config, "other", NULL, 0, 0)->line, 1);
    ck_assert_uint_eq(rule_for(config, "step", NULL, 0, 0)->line, 2);
    ck_assert_uint_eq(rule_for(config, "step", NULL, 1, 0)->line, 3);
    ck_assert_uint_eq(rule_for(config, "g()", "_Z1gv", 0, 0)->line, 5);
    ck_assert_uint_eq(rule_for(config, "a7", NULL, 0, 0)->line, 6);
    ck_assert_uint_eq(rule_for(config, "q\"] #\n", NULL, 0, 0)->line, 7);
    ck_assert_uint_eq(rule_for(config, "v::operator[](int)", NULL, 0, 0)->line, 8);
    tf_config_free(config);
}
END_TEST

START_TEST(many_rules_and_long_names)
{
    enum { RULES = 50000, LENGTH = 200000 };
    static char name[LENGTH + 1];
    memset(name, 'n', LENGTH);
    char *bytes;
    size_t size;
    FILE *file = open_memstream(&bytes, &size);
    for (int i = 0; i < RULES; i++)
        fprintf(file, "[region \"f%d(int*)\"]\nfull = %d\n", i, i + 1);
    fprintf(file, "[region %s]\n", name);
    fclose(file);
    struct tf_config *config = load(file_of(bytes));
    for (int i = 0; i < RULES; i++) {
        snprintf(text, sizeof text, "f%d(int*)", i);
        if (tf_config_match(config, text, NULL, NULL) != &config->rules[i])
            ck_abort_msg("%s", text);
    }
    ck_assert_ptr_eq(tf_config_match(config, name, NULL, NULL), &config->rules[RULES]);
    ck_assert_ptr_null(tf_config_match(config, name + 1, NULL, NULL));
    tf_config_free(config);
    free(bytes);
}
END_TEST

START_TEST(each_within_is_an_outer_rule)
{
    struct tf_config *config = load(SAMPLES "/nested.ini");
    ck_assert_uint_eq(tf_config_section_count(config), 3);
    const struct tf_rule *rules = config->rules, *rule = rule_for(config, "MPI_Send", NULL, 0, 0);
    const struct tf_rule *inner = &rules[rule->within], *outer = &rules[inner->within];
    ck_assert(!rule->is_outer && inner->is_outer && outer->is_outer && !outer->within);
    ck_assert_ptr_eq(rule_for(config, "phase2", NULL, 0, 0), inner);
    ck_assert_ptr_eq(rule_for(config, "Grid::operator[](char const*)", NULL, 0, 0), outer);
    ck_assert_uint_eq(outer->last, 5);
    ck_assert_str_eq(verdicts(rules, 4), "..f!.");
    ck_assert_ptr_null(rule_for(config, "Grid::init(int)", NULL, 0, 0));
    ck_assert_ptr_nonnull(rule_for(config, "Grid::init(int)", NULL, 1, 0));
    tf_config_free(config);
}
END_TEST

static const struct {
    const char *value, *name;
    uint64_t first, last;
} outers[] = {
    {"step", "step", 1, TF_ENDLESS},
    {"step:3", "step", 3, 3},
    {"time step : 4, 10-12 # why", "time step", 4, 12},
    {"step: all", "step", 1, TF_ENDLESS},
    {"a::b::c", "a::b::c", 1, TF_ENDLESS},
    {"a::f(b::c): 7-", "a::f(b::c)", 7, TF_ENDLESS},
    {"loop @a.c:12: 2", "loop @a.c:12", 2, 2},
    {"loop @a.c\\:12", "loop @a.c:12", 1, TF_ENDLESS},
    {"\"f[abi:cxx11]\"", "f[abi:cxx11]", 1, TF_ENDLESS},
    {"\"loop @a.c:12\": all", "loop @a.c:12", 1, TF_ENDLESS},
    {"\"a #\\x3b*\" : 2", "a #;*", 2, 2},
    {"'step: 2'", "step", 2, 2},
};

START_TEST(within_takes_a_name_and_invocations)
{
    snprintf(text, sizeof text, "[region f]\nWithin = %s", outers[_i].value);
    struct tf_config *config = load(file_of(text));
    const struct tf_rule *outer = &config->rules[config->rules->within];
    ck_assert_str_eq(outer->pattern, outers[_i].name);
    ck_assert_uint_eq(outer->listed.at[0].first, outers[_i].first);
    ck_assert_uint_eq(outer->last, outers[_i].last);
    tf_config_free(config);
}
END_TEST

START_TEST(the_number_of_outer_rules_has_a_limit)
{
    static char bytes[16 * TF_MAX_OUTER_RULES];
    char *end = stpcpy(bytes, "[region f]\n");
    for (int i = 0; i < TF_MAX_OUTER_RULES; i++)
        end = stpcpy(end, "within = g\n");
    tf_config_free(load(file_of(bytes)));
    stpcpy(end, "within = g\n");
    ck_assert_ptr_null(tf_config_load(file_of(bytes), error));
    ck_assert_msg(strstr(text, ":1002: more than the limit of 1000 within keys"), "%s", text);
}
END_TEST

static const char *const broken[][2] = {
    {"[region]", ":1: unknown section"},
    {"[region \"a\\q\"]", ":1: bad name in quotes"},
    {"[region f]\nful = 1", ":2: unknown key 'ful' in a rule; did you mean full?"},
    {"[region f]\nbuffer_size = 1M", ":2: buffer_size belongs under [settings]"},
    {"[region f]\nfull = 0-3", ":2: bad value '0-3' for full"},
    {"[region f]\nfull = 5-3", ":2: bad value '5-3' for full"},
    {"[region f]\nfull =", ":2: bad value '' for full"},
    {"[region f]\nevery = 0", ":2: bad value '0' for every"},
    {"[region f]\nfrom = 10", ":2: bad value '10' for from"},
    {"[region f]\nlimit = 1\nscript =", ":3: bad value '' for script"},
    {"[region f]\nskip = 1\nskip = 2", ":3: skip is already set on line 2"},
    {"[region f]\nfrom = 2s\nto = 1s", ":3: 'to' must be later"},
    {"[region f]\nthen = off\n[region g]", ":1: then, snapshot"},
    {"[region f]\nfull = 2\nskip = 2", ":1: skip and every leave none"},
    {"[region f]\n[region g]\n[region f]", ":3: this rule for 'f' hides the one on line 1"},
    {"[region f]\nwithn = g", ":2: unknown key 'withn' in a rule; did you mean within?"},
    {"[region f]\nwithin =", ":2: within lacks the name"},
    {"[region f]\nwithin = : 3", ":2: within lacks the name"},
    {"[region f]\nwithin = g:", ":2: bad invocations '' of 'g'"},
    {"[region f]\nwithin = g: 0-3", ":2: bad invocations '0-3' of 'g'"},
    {"[region f]\nwithin = g[abi:cxx11]", "after a name with a colon, add ': all'"},
    {"[region f]\nwithin = \"g: 3\"", ":2: \"g: 3\" may be a name with invocations"},
    {"[region f]\nwithin = \"g: 3", ":2: bad name in quotes"},
    {"[region f]\nwithin = \"g\" 3", ":2: bad name in quotes"},
    {"[region f]\nwithin = 'g': 3", ":2: bad name in quotes"},
    {"[region f]\nwithin = g\nwithin = h: 1\nlimit = 1\nthen = off",
     ":2: 'then' acts in the last listed invocation of 'g'"},
    {"[region f]\nwithin = g\n[region f]", ":3: this rule for 'f' hides the one on line 1"},
    {"[region f]\nwithin = f: 1\n[region f]\nwithin = f: 2\n[region f]\nwithin = f: 1",
     ":5: this rule for 'f' hides the one on line 1"},
};

START_TEST(errors_name_the_line)
{
    ck_assert_ptr_null(tf_config_load(file_of(broken[_i][0]), error));
    ck_assert_msg(strstr(text, broken[_i][1]), "%s", text);
}
END_TEST

Suite *make_suite(void)
{
    TCase *tests = tcase_create("config");
    tcase_add_test(tests, the_golden_file);
    tcase_add_loop_test(tests, invocations_get_their_levels, 0,
                        sizeof schedules / sizeof *schedules);
    tcase_add_test(tests, the_limit_agrees_with_counting);
    tcase_add_test(tests, the_last_rule_that_covers_the_caller_applies);
    tcase_add_test(tests, many_rules_and_long_names);
    tcase_add_test(tests, each_within_is_an_outer_rule);
    tcase_add_loop_test(tests, within_takes_a_name_and_invocations, 0,
                        sizeof outers / sizeof *outers);
    tcase_add_test(tests, the_number_of_outer_rules_has_a_limit);
    tcase_add_loop_test(tests, errors_name_the_line, 0, sizeof broken / sizeof *broken);
    Suite *suite = suite_create("config");
    suite_add_tcase(suite, tests);
    return suite;
}
