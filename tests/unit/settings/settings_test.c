/* Units, the table, and the order in which origins beat each other. */
#include <signal.h>
#include <sys/resource.h>

#include "files.h"
#include "settings/load.h"
#include "settings/textfile.h"
#include "settings/units.h"
#include "suite.h"

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

static struct tf_settings settings;
static char error[512];
static char warnings[1024];

static void warn(const char *text)
{
    snprintf(warnings + strlen(warnings), sizeof warnings - strlen(warnings), "%s\n", text);
}

static bool load(void)
{
    return tf_settings_load(&settings, NULL, warn, error, sizeof error);
}

static bool load_with(const char *variable, const char *value)
{
    setenv(variable, value, 1);
    return load();
}

static void clear_environment(void)
{
    clearenv();
}

static const struct {
    bool (*parse)(const char *, uint64_t *);
    const char *text;
    uint64_t value;
} spellings[] = {
    {tf_parse_size, "64M", 64 << 20},
    {tf_parse_size, " 64 MiB\r", 64 << 20},
    {tf_parse_size, "64mb", 64 << 20},
    {tf_parse_size, "1.5G", 3ULL << 29},
    {tf_parse_size, "65536", 65536},
    {tf_parse_size, "64\u00a0K", 65536},
    {tf_parse_time, "10us", 10000},
    {tf_parse_time, "10 \u00b5s", 10000},
    {tf_parse_time, "10\u03bcS", 10000},
    {tf_parse_time, "1.5MS", 1500000},
    {tf_parse_time, ".1s", 100000000},
    {tf_parse_time, "1e-3s", 1000000},
    {tf_parse_time, "6h", 21600000000000},
    {tf_parse_time, "0", 0},
    {tf_parse_count, "1e5", 100000},
    {tf_parse_count, "999999999999999999", 999999999999999999},
};

START_TEST(units_read_as_people_write_them)
{
    uint64_t value;
    ck_assert(spellings[_i].parse(spellings[_i].text, &value));
    ck_assert_uint_eq(value, spellings[_i].value);
}
END_TEST

static const char *const refused[][2] = {
    {"BUFFER_SIZE", "lots"},
    {"BUFFER_SIZE", "255K"},
    {"BUFFER_SIZE", "513G"},
    {"BUFFER_SIZE", "-1M"},
    {"BUFFER_SIZE", "1,5G"},
    {"BUFFER_SIZE", "64M 32M"},
    {"BUFFER_SIZE", "99999999999999999999T"},
    {"BUFFER_SIZE", "nan"},
    {"BUFFER_SIZE", "0x100000"},
    {"BURST_THRESHOLD", "1e-9999s"},
    {"BUFFER_SIZE", "1.2.3M"},
    {"BIN_SIZE", "1000"},
    {"BIN_SIZE", "128"},
    {"BIN_SIZE", "128K"},
    {"OVERHEAD", "2"},
    {"OVERHEAD", "0"},
    {"OVERHEAD", "0%"},
    {"TABLE_SHARE", "76%"},
    {"SAMPLE_PERIOD", "10"},
    {"SAMPLE_PERIOD", "1ns"},
    {"SAMPLE_PERIOD", "0.1ns"},
    {"THROTTLE_CALLS", "1.5"},
    {"REDUCE", "depht"},
    {"REDUCE", "depth,,class"},
    {"REDUCE", "class=2"},
    {"REDUCE", "depth=0"},
    {"REDUCE", "duration=5"},
    {"REDUCE", "occurrence,depth"},
    {"REDUCE", "depth,depth,depth,depth,depth,depth,depth,depth,depth"},
    {"CLASS_ORDER", "user,user"},
    {"CLASS_ORDER", ","},
    {"CLASS_ORDER", "gpu"},
    {"LEVEL", "most"},
    {"RESOLUTION", "1ms"},
    {"QUIET", "maybe"},
    {"CLOCK", "tsc2"},
    {"RELOAD_SIGNAL", "KILL"},
    {"RELOAD_SIGNAL", "11"},
    {"RELOAD_SIGNAL", "RTMIN+99"},
};

START_TEST(a_bad_value_names_setting_value_and_what_is_allowed)
{
    const struct tf_setting *setting = tf_setting_find(refused[_i][0]);
    ck_assert(!load_with(setting->variable, refused[_i][1]));
    ck_assert_ptr_nonnull(strstr(error, setting->variable));
    ck_assert_ptr_nonnull(strstr(error, refused[_i][1]));
    ck_assert_ptr_nonnull(strstr(error, setting->allowed));
}
END_TEST

START_TEST(defaults)
{
    ck_assert(load_with("TRACEFIT_BUFFER_SIZE", " "));
    ck_assert_uint_eq(settings.buffer_size, 32 << 20);
    ck_assert_double_eq(settings.overhead, 0.02);
    ck_assert_str_eq(settings.policy_text, "duration");
    ck_assert_uint_eq(settings.metric_period_ns, 100000000);
    ck_assert_uint_eq(settings.burst_threshold_ns, 100000);
    ck_assert_int_eq(settings.level, TF_DETAIL_FULL);
    ck_assert_int_eq(settings.reload_signal, SIGUSR1);
    ck_assert(settings.control && !settings.quiet && !settings.bin_size && !*settings.output);
    for (unsigned i = 0; i < TF_CLASS_N; i++)
        ck_assert_uint_eq(settings.policy.class_order[i], i);

    /* Each default is itself an allowed value. */
    for (unsigned i = 0; i < TF_SETTING_N; i++)
        ck_assert_msg(load_with(tf_setting_table[i].variable, tf_setting_table[i].fallback), "%s",
                      error);
    ck_assert_str_eq(warnings, "");
}
END_TEST

START_TEST(policies_and_class_orders)
{
    setenv("TRACEFIT_CLASS_ORDER", "MPI, user", 1);
    ck_assert(load_with("TRACEFIT_REDUCE", " Duration = 1.5 ms , DEPTH=4,class"));
    ck_assert_str_eq(settings.policy_text, "duration=1500us,depth=4,class");
    ck_assert_uint_eq(settings.policy.stage_count, 3);
    ck_assert_uint_eq(settings.policy.stages[0].bound, 1500000);
    ck_assert_int_eq(settings.policy.stages[1].strategy, TF_STRATEGY_DEPTH);
    const uint8_t order[] = {TF_CLASS_MPI_OTHER, TF_CLASS_MPI_P2P, TF_CLASS_MPI_COLLECTIVE,
                             TF_CLASS_USER,      TF_CLASS_METRIC,  TF_CLASS_SAMPLE,
                             TF_CLASS_FUNCTION,  TF_CLASS_OPENMP};
    ck_assert_mem_eq(settings.policy.class_order, order, sizeof order);
}
END_TEST

START_TEST(settings_that_depend_on_each_other)
{
    ck_assert(load_with("TRACEFIT_THROTTLE_CALLS", "500"));
    ck_assert_uint_eq(settings.throttle_below_ns, 10000);
    ck_assert(load_with("TRACEFIT_THROTTLE_BELOW", "off"));
    ck_assert_uint_eq(settings.throttle_calls, 0);

    setenv("TRACEFIT_BUFFER_SIZE", "256K", 1);
    ck_assert(load_with("TRACEFIT_BIN_SIZE", "4K"));
    ck_assert(!load_with("TRACEFIT_BIN_SIZE", "8K"));
    ck_assert_ptr_nonnull(strstr(error, "'8K' for TRACEFIT_BIN_SIZE with a buffer of 256K"));
}
END_TEST

START_TEST(signals)
{
    ck_assert(load_with("TRACEFIT_RELOAD_SIGNAL", "sigusr2"));
    ck_assert_int_eq(settings.reload_signal, SIGUSR2);
    ck_assert(load_with("TRACEFIT_RELOAD_SIGNAL", "RTMIN+3"));
    ck_assert_int_eq(settings.reload_signal, SIGRTMIN + 3);
    ck_assert(load_with("TRACEFIT_RELOAD_SIGNAL", "off"));
    ck_assert_int_eq(settings.reload_signal, 0);
}
END_TEST

static const char *const mistyped[][2] = {
    {"TRACEFIT_BUFER_SIZE", "TRACEFIT_BUFFER_SIZE?"}, {"TRACEFIT_BUFFER", "TRACEFIT_BUFFER_SIZE?"},
    {"TRACEFIT_OUTPUT_DIR", "TRACEFIT_OUTPUT?"},      {"tracefit_quiet", "TRACEFIT_QUIET?"},
    {"TRACEFIT_LEVEL_OMP", "TRACEFIT_LEVEL_"},
};

START_TEST(an_unknown_name_gets_the_nearest)
{
    ck_assert(load_with(mistyped[_i][0], "1"));
    ck_assert_ptr_nonnull(strstr(warnings, mistyped[_i][0]));
    ck_assert_msg(strstr(warnings, mistyped[_i][1]), "%s", warnings);
}
END_TEST

START_TEST(internal_names_get_no_warning)
{
    setenv("TRACEFIT_INTERNAL_RUN_PID", "1", 1);
    ck_assert(load_with("TRACEFIT_BUILD_DIR", "x"));
    ck_assert_str_eq(warnings, "");
}
END_TEST

START_TEST(environment_beats_config_beats_default)
{
    struct tf_origin origins[TF_SETTING_N];
    setenv("TRACEFIT_CONFIG", SAMPLES "/golden.ini", 1);
    setenv("TRACEFIT_LEVEL", "burst", 1);
    ck_assert(tf_settings_load_origins(&settings, origins, NULL, (struct tf_error){0}));
    ck_assert_int_eq(settings.level, TF_DETAIL_BURST);
    ck_assert_uint_eq(settings.buffer_size, 64 << 20);
    ck_assert_str_eq(settings.output, "run #1");
    const struct tf_origin *origin = &origins[tf_setting_find("buffer-size") - tf_setting_table];
    ck_assert_int_eq(origin->kind, TF_ORIGIN_CONFIG);
    ck_assert_uint_eq(origin->line, 5);
}
END_TEST

#define BYTES(text) {text, sizeof(text) - 1}
static const struct {
    const char *bytes;
    size_t size;
} saved[] = {
    BYTES("\xef\xbb\xbf[settings]\r\n\r\nquiet=1\r\n"),
    BYTES("[settings]\rquiet=1\r"),
    BYTES("  [ SETTINGS ] ; note\n\tTRACEFIT_QUIET : 'Yes'  # note"),
    BYTES("\xff\xfe[\0s\0e\0t\0t\0i\0n\0g\0s\0]\0\r\0\n\0q\0u\0i\0e\0t\0=\0y\0"),
    BYTES("\xfe\xff\0[\0s\0e\0t\0t\0i\0n\0g\0s\0]\0\n\0q\0u\0i\0e\0t\0=\0y"),
};

START_TEST(files_read_however_they_were_saved)
{
    ck_assert_msg(load_with("TRACEFIT_CONFIG", file_of_bytes(saved[_i].bytes, saved[_i].size)),
                  "%s", error);
    ck_assert(settings.quiet);
}
END_TEST

static const struct {
    const char *bytes;
    size_t size;
    const char *text;
} utf16[] = {
#define DECODES(bytes, text) {bytes, sizeof(bytes) - 1, text}
    DECODES("\xff\xfe", ""),
    DECODES("\xff\xfe\xe9\0\x2d\x4e\x3d\xd8\0\xde", "\u00e9\u4e2d\U0001f600"),
    DECODES("\xfe\xff\xd8\x3d\xde\0\xfe\xff\0z", "\U0001f600z"),
    DECODES("\xff\xfez\0\n", "z"),
    DECODES("\xff\xfe\0\xdez\0\x3d\xd8z\0\x3d\xd8", "\ufffdz\ufffdz\ufffd"),
    DECODES("\xfe\xff\xde\0\0z", "\ufffdz"),
};

START_TEST(utf16_becomes_utf8)
{
    char *text = tf_text_clean(utf16[_i].bytes, utf16[_i].size, "file", (struct tf_error){0});
    ck_assert_str_eq(text, utf16[_i].text);
    free(text);
}
END_TEST

/* Without a free descriptor, iconv cannot load its module. */
START_TEST(only_utf16_needs_iconv)
{
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, before.rlim_max});
    char *wide = tf_text_clean("\xff\xfez\0", 4, "file", (struct tf_error){error, sizeof error});
    char *plain = tf_text_clean("\xef\xbb\xbfz", 4, "file", (struct tf_error){0});
    setrlimit(RLIMIT_NOFILE, &before);
    ck_assert_ptr_null(wide);
    ck_assert_ptr_nonnull(strstr(error, "file is UTF-16, and iconv cannot load"));
    ck_assert_str_eq(plain, "z");
    free(plain);
}
END_TEST

static const char *const broken[][2] = {
    {"[settings]\r\nbufer_size = 1M",
     ":2: unknown setting 'bufer_size'; did you mean buffer_size?"},
    {"[settings]\n\nlevel = lots", ":3: bad value 'lots' for level; allowed: off,"},
    {"level = off", ":1: 'level' comes before any section"},
    {"format = 2", ":1: format '2' is unknown"},
    {"[setings]", ":1: unknown section [setings]"},
    {"[settings", ":1: '[settings' lacks its closing bracket"},
    {"[settings]\nquiet", ":2: 'quiet' is neither"},
    {"[settings]\nconfig = other.ini", ":2: a config file cannot name another"},
};

START_TEST(config_errors_name_the_line)
{
    ck_assert(!load_with("TRACEFIT_CONFIG", file_of(broken[_i][0])));
    ck_assert_msg(strstr(error, broken[_i][1]), "%s", error);
}
END_TEST

START_TEST(what_is_no_config_file_is_refused)
{
    ck_assert(!load_with("TRACEFIT_CONFIG", SAMPLES "/absent.ini"));
    ck_assert_ptr_nonnull(strstr(error, "absent.ini: No such file"));
    ck_assert(!load_with("TRACEFIT_CONFIG", SAMPLES));
    ck_assert_ptr_nonnull(strstr(error, "Is a directory"));
    ck_assert(!load_with("TRACEFIT_CONFIG", file_of_bytes("\177ELF\0", 5)));
    ck_assert_ptr_nonnull(strstr(error, "not a text file"));

    const char *huge = file_of("");
    ck_assert_int_eq(truncate(huge, TF_MAX_TEXT_FILE + 1), 0);
    ck_assert(!load_with("TRACEFIT_CONFIG", huge));
    ck_assert_ptr_nonnull(strstr(error, "limit of 64 MiB"));
}
END_TEST

Suite *make_suite(void)
{
    TCase *tests = tcase_create("settings");
    tcase_add_checked_fixture(tests, clear_environment, NULL);
    tcase_add_loop_test(tests, units_read_as_people_write_them, 0, COUNT(spellings));
    tcase_add_loop_test(tests, a_bad_value_names_setting_value_and_what_is_allowed, 0,
                        COUNT(refused));
    tcase_add_test(tests, defaults);
    tcase_add_test(tests, policies_and_class_orders);
    tcase_add_test(tests, settings_that_depend_on_each_other);
    tcase_add_test(tests, signals);
    tcase_add_loop_test(tests, an_unknown_name_gets_the_nearest, 0, COUNT(mistyped));
    tcase_add_test(tests, internal_names_get_no_warning);
    tcase_add_test(tests, environment_beats_config_beats_default);
    tcase_add_loop_test(tests, files_read_however_they_were_saved, 0, COUNT(saved));
    tcase_add_loop_test(tests, utf16_becomes_utf8, 0, COUNT(utf16));
    tcase_add_test(tests, only_utf16_needs_iconv);
    tcase_add_loop_test(tests, config_errors_name_the_line, 0, COUNT(broken));
    tcase_add_test(tests, what_is_no_config_file_is_refused);
    Suite *suite = suite_create("settings");
    suite_add_tcase(suite, tests);
    return suite;
}
