/* Filter files, and the patterns that they share with config files. */
#include <fnmatch.h>
#include <locale.h>

#include "files.h"
#include "settings/filter.h"
#include "settings/name.h"
#include "settings/patterns.h"
#include "suite.h"

static char text[512];
static const struct tf_error error = {text, sizeof text};

static bool excludes(const struct tf_filter *filter, const char *file, const char *name,
                     const char *mangled)
{
    return tf_rule_excludes(tf_filter_file_rule(filter, file)) ||
           tf_rule_excludes(tf_filter_name_rule(filter, name, mangled));
}

static const struct {
    const char *file, *name, *mangled;
    bool excluded;
} functions[] = {
    {"/src/main.c", "main", "main", false},
    {"/src/vendor/blas.c", "dot", "dot", true},
    {"/src/vendor/solver.c", "solve", "solve", false},
    {"/src/vendor/blas.c", "get_time", "get_time", true},
    {NULL, "get_time", NULL, false},
    {"", "get_size", "", true},
    {"", "set_x", "", true},
    {"", "set_xy", "", false},
    {"", "Grid::at(int) const", "_ZNK4Grid2atEi", true},
    {"", "Grid::atom(int)", "_ZN4Grid4atomEi", false},
    {"", "scale(double, int)", "_Z5scaledi", true},
    {"", "scale(double)", "_Z5scaled", false},
    {"", "main::{lambda()#1}::operator()() const", "_ZZ4mainENKUlvE_clEv", true},
    {"", "void std::sort<int*>(int*, int*)", "_ZSt4sortIPiEvT_S1_", true},
    {"", "Mesh::refine()", "_ZN4Mesh6refineEv", true},
    {"", "unsigned int twice<unsigned int>(unsigned int)", "_Z5twiceIjET_S0_", true},
    {"", "norm", "norm_", true},
};

START_TEST(the_last_matching_rule_decides)
{
    struct tf_filter *filter = tf_filter_load(SAMPLES "/golden.filter", error);
    ck_assert_msg(filter, "%s", text);
    ck_assert(tf_filter_needs_files(filter));
    ck_assert_int_eq(
        excludes(filter, functions[_i].file, functions[_i].name, functions[_i].mangled),
        functions[_i].excluded);
    tf_filter_free(filter);
}
END_TEST

START_TEST(keywords_in_any_case_but_not_among_patterns)
{
    struct tf_filter *filter = tf_filter_load(
        file_of("\xef\xbb\xbfscorep_region_names_begin\r\n exclude a* include\r\n Include ab#c\r\n"
                "scorep_region_names_end"),
        error);
    ck_assert_msg(filter, "%s", text);
    ck_assert(!tf_filter_needs_files(filter));
    ck_assert(excludes(filter, NULL, "ac", NULL));
    ck_assert(excludes(filter, NULL, "include", NULL));
    ck_assert(!excludes(filter, NULL, "ab", NULL));
    tf_filter_free(filter);
}
END_TEST

/* Each file ends without the closing keyword. */
static const struct {
    const char *rules, *name;
    bool excluded;
    const char *warning;
} readings[] = {
    {"EXCLUDE a", "a", true, NULL},
    {"EXCLUDE a SCOREP_REGION_NAMES_END SCOREP_REGION_NAMES_BEGIN INCLUDE a", "a", false, NULL},
    {"EXCLUDE a#b", "a", true, NULL},
    {"EXCLUDE a\\#b", "a#b", true, NULL},
    {"EXCLUDE a\\\\#b", "a\\#b", true, NULL},
    {"EXCLUDE MANGLED include\n b", "b", true, NULL},
    {"EXCLUDE include b", "b", true, NULL},
    {"EXCLUDE a\n include\n b", "b", true, ":2: 'include' is taken for a name"},
    {"EXCLUDE *\n include b", "b", false, ":2: 'include' is taken for a keyword"},
    {"exclude *\n include\n b", "b", false, NULL},

    {"EXCLUDE int\\ main(int,\\ char**)", "main", true, NULL},
    {"EXCLUDE void\\ f(int)", "f(int)", true, NULL},
    {"EXCLUDE void\\ f(int)", "f(double)", false, NULL},
    {"EXCLUDE void\\ f(int)", "f()", false, NULL},
    {"EXCLUDE void\\ f(int)", "f(int, int)", false, NULL},
    {"EXCLUDE void\\ f(int)", "f(int) const", false, NULL},
    {"EXCLUDE void\\ f(int)", "n::f(int)", false, NULL},
    {"EXCLUDE void\\ f(long\\ int)", "f(long long)", false, NULL},
    {"EXCLUDE void\\ f(const\\ char\\*)", "f(char*)", false, NULL},
    {"EXCLUDE void\\ f(char\\*\\ const)", "f(char*)", true, NULL},
    {"EXCLUDE static\\ long\\ int\\ A::f(long\\ unsigned\\ int,\\ const\\ char\\*)",
     "A::f(unsigned long, char const*)", true, NULL},
    {"EXCLUDE Real&\\ A::x(Index)\\ const", "A::x(int) const", true, NULL},
    {"EXCLUDE void\\ f(Index&)", "f(int)", false, NULL},
    {"EXCLUDE A::A(const\\ A&)", "A::A(A const&)", true, NULL},
    {"EXCLUDE A::A(const\\ A&)", "A::A(B const&)", false, NULL},
    {"EXCLUDE int\\ A::operator()(int)", "A::operator()(int)", true, NULL},
    {"EXCLUDE bool\\ operator<(A,\\ A)", "operator<(A, A)", true, NULL},
    {"EXCLUDE void\\ {anonymous}::f()", "(anonymous namespace)::f()", true, NULL},
    {"EXCLUDE {anonymous}::*", "(anonymous namespace)::f()", true, NULL},
    {"EXCLUDE T\\ n::f(T)\\ \\[with\\ T\\ =\\ int\\]", "int n::f<int>(int)", true, NULL},
    {"EXCLUDE void\\ V<T>::add(const\\ T&)\\ \\[with\\ T\\ =\\ int\\]", "V<int>::add(int const&)",
     true, NULL},
    {"EXCLUDE void\\ f<int>(int)", "int f<int>(int)", false, NULL},
    {"EXCLUDE V<V<int>>::size()", "V<V<int> >::size()", true, NULL},
    {"EXCLUDE put(std::basic_ostream<char,\\ std::char_traits<char>\\ >&)", "put(std::ostream&)",
     true, NULL},
    {"EXCLUDE *\\ f(*", "f(int)", true, NULL},
    {"EXCLUDE *\\ f(*", "of(int)", false, NULL},
    {"EXCLUDE *lambda()\\#1*", "my_lambda()", false, NULL},
    {"EXCLUDE * INCLUDE void\\ f(int) void\\ f(char) EXCLUDE void\\ f(char)", "f(int)", false,
     NULL},
    {"EXCLUDE Real&\\ A::*", "A::x(int)", true, "matches whatever a function returns"},
    {"EXCLUDE void\\ *", "f(int)", false, "matches only templates"},
};

START_TEST(a_filter_means_what_it_does_to_score_p)
{
    char rules[300];
    snprintf(rules, sizeof rules, "SCOREP_REGION_NAMES_BEGIN %s", readings[_i].rules);
    struct tf_filter *filter = tf_filter_load(file_of(rules), error);
    ck_assert_msg(filter, "%s", text);
    ck_assert_msg(excludes(filter, NULL, readings[_i].name, NULL) == readings[_i].excluded,
                  "%s, %s", rules, readings[_i].name);
    const char *warning = tf_filter_warning(filter);
    if (readings[_i].warning)
        ck_assert_msg(warning && strstr(warning, readings[_i].warning), "%s", rules);
    else
        ck_assert_msg(!warning, "%s", warning);
    tf_filter_free(filter);
}
END_TEST

static const struct {
    const char *pattern, *file;
    bool excluded;
} paths[] = {
    {"/p/src/*", "/p/build/../src/a.c", true},
    {"*/build/*", "/p/build/../src/a.c", false},
    {"/p/src/a.c", "/p//./src/a.c", true},
    {"/p/build/../src/*", "/p/build/../src/a.c", true},
    {"*/../src/*", "/p/b/../src/a.c", true},
    {"../../a.c", "../../a.c", true},
    {"a.c", "/p/a.c", false},
    {"/a.c", "/p/q/../../a.c", true},
};

START_TEST(paths_are_simplified)
{
    char rules[100];
    snprintf(rules, sizeof rules, "SCOREP_FILE_NAMES_BEGIN EXCLUDE %s", paths[_i].pattern);
    struct tf_filter *filter = tf_filter_load(file_of(rules), error);
    ck_assert_msg(filter, "%s", text);
    ck_assert_int_eq(excludes(filter, paths[_i].file, "f", "f"), paths[_i].excluded);
    tf_filter_free(filter);
}
END_TEST

static const char *const broken[][2] = {
    {"\nEXCLUDE foo", ":2: 'EXCLUDE' is outside any block"},
    {"SCOREP_REGION_NAMES_BEGIN\nEXLUDE foo", ":2: unexpected 'EXLUDE'; expected INCLUDE"},
    {"SCOREP_FILE_NAMES_BEGIN\nEXCLUDE MANGLED a", ":2: unexpected 'MANGLED'"},
    {"SCOREP_FILE_NAMES_BEGIN\n\nSCOREP_REGION_NAMES_END", ":3: unexpected 'SCOREP_REGION"},
};

START_TEST(errors_name_the_line)
{
    ck_assert_ptr_null(tf_filter_load(file_of(broken[_i][0]), error));
    ck_assert_msg(strstr(text, broken[_i][1]), "%s", text);
}
END_TEST

static const char *const short_names[][2] = {
    {"main", "main"},
    {"n::f(int (*)(char)) const &", "n::f"},
    {"(anonymous namespace)::f()", "(anonymous namespace)::f"},
    {"A::operator()(int)", "A::operator()"},
    {"A::operator new(unsigned long)", "A::operator new"},
    {"bool operator< <int>(A<int>, A<int>)", "operator< <int>"},
    {"name[abi:cxx11](int) [clone .cold]", "name"},
    {"std::pair<int, int> n::f<A<int, 2> >(int)", "n::f<A<int, 2> >"},
    {"f(int) [clone .omp_outlined.2]", "f(int) [clone .omp_outlined.2]"},
    {"solve (phase 1)", "solve (phase 1)"},
};

START_TEST(a_signature_has_a_short_form)
{
    struct tf_name_forms forms = tf_name_forms(short_names[_i][0]);
    struct tf_span last = forms.at[forms.count - 1];
    snprintf(text, sizeof text, "%.*s", (int)last.length, last.text);
    ck_assert_str_eq(text, short_names[_i][1]);
}
END_TEST

static void draw(char *out, const char *const *parts, unsigned count, unsigned *seed)
{
    *out = '\0';
    for (int n = rand_r(seed) % 6; n--;)
        out = stpcpy(out, parts[(unsigned)rand_r(seed) % count]);
}

static bool glob_matches(const char *pattern, const char *name)
{
    char *copy = strdup(pattern);
    struct tf_pattern only = {copy, 1, tf_pattern_make_literal(copy)};
    struct tf_name_forms forms = {1, {{name, strlen(name)}}};
    bool matches = tf_patterns_find(&(struct tf_patterns){&only, 1, only.literal}, forms, 0, 2);
    free(copy);
    return matches;
}

START_TEST(globs_ignore_the_locale_and_leave_it_alone)
{
    ck_assert_ptr_nonnull(setlocale(LC_ALL, "C.UTF-8"));
    ck_assert(glob_matches("a??", "a\u00e9") && !glob_matches("a?", "a\u00e9"));
    ck_assert(uselocale(NULL) == LC_GLOBAL_LOCALE);
}
END_TEST

START_TEST(a_glob_matches_a_long_name_without_its_parameters)
{
    struct tf_filter *filter =
        tf_filter_load(file_of("SCOREP_REGION_NAMES_BEGIN EXCLUDE 0*7"), error);
    for (int length = 1020; length < 1030; length++) {
        char name[1040];
        snprintf(name, sizeof name, "%0*d(int)", length, 7);
        ck_assert(excludes(filter, NULL, name, NULL));
    }
    tf_filter_free(filter);
}
END_TEST

START_TEST(globs_match_as_fnmatch_does)
{
    static const char *const elements[] = {"a",    "b",     "*",    "*",   "?",   "[ab]",
                                           "[!a]", "[a-c]", "[]a]", "\\*", "\\[", "[[:digit:]-]",
                                           "]",    "[^]]"};
    static const char *const letters[] = {"a", "a", "b", "c", "*", "]", "[", "1", "-"};
    unsigned seed = 1;
    unsigned matches = 0;
    for (int i = 0; i < 200000; i++) {
        char pattern[80];
        char name[8];
        draw(pattern, elements, sizeof elements / sizeof *elements, &seed);
        draw(name, letters, sizeof letters / sizeof *letters, &seed);
        bool expected = fnmatch(pattern, name, 0) == 0 || strcmp(pattern, name) == 0;
        if (glob_matches(pattern, name) != expected)
            ck_abort_msg("%s against %s", pattern, name);
        matches += expected;
    }
    ck_assert_uint_gt(matches, 10000);
}
END_TEST

Suite *make_suite(void)
{
    TCase *tests = tcase_create("filter");
    tcase_add_loop_test(tests, the_last_matching_rule_decides, 0,
                        sizeof functions / sizeof *functions);
    tcase_add_test(tests, keywords_in_any_case_but_not_among_patterns);
    tcase_add_loop_test(tests, a_filter_means_what_it_does_to_score_p, 0,
                        sizeof readings / sizeof *readings);
    tcase_add_loop_test(tests, paths_are_simplified, 0, sizeof paths / sizeof *paths);
    tcase_add_loop_test(tests, errors_name_the_line, 0, sizeof broken / sizeof *broken);
    tcase_add_loop_test(tests, a_signature_has_a_short_form, 0,
                        sizeof short_names / sizeof *short_names);
    tcase_add_test(tests, globs_match_as_fnmatch_does);
    tcase_add_test(tests, globs_ignore_the_locale_and_leave_it_alone);
    tcase_add_test(tests, a_glob_matches_a_long_name_without_its_parameters);
    Suite *suite = suite_create("filter");
    suite_add_tcase(suite, tests);
    return suite;
}
