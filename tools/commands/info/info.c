/* tracefit info: what this build can do, and the settings that a program would start with. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/command.h"
#include "common/setting_flags.h"
#include "launch/built.h"
#include "launch/installation.h"

static void print_build(void)
{
    static const bool missing[TF_HOOK_N] = {
        [TF_HOOK_XRAY] = !TF_HAVE_SLEDS,
        [TF_HOOK_FENTRY] = !TF_HAVE_SLEDS,
        [TF_HOOK_MPI] = sizeof TF_MPI_NAMES == 1,
        [TF_HOOK_SAMPLE] = !TF_HAVE_LIBUNWIND,
    };
    puts("tracefit " TF_VERSION "\n");
    for (int absent = 0; absent < 2; absent++) {
        unsigned count = 0;
        for (unsigned hook = 0; hook < TF_HOOK_N; hook++)
            if (missing[hook] == absent)
                printf("%s%s",
                       count++  ? ", "
                       : absent ? "left out   "
                                : "hooks      ",
                       tf_hook_name(hook));
        if (count)
            putchar('\n');
    }
    printf("MPI        %s\n", *TF_MPI_VERSIONS ? TF_MPI_VERSIONS : "none");
    printf("OpenMP     libgomp%s\n", TF_HAVE_OPENMP ? ", OMPT" : "");
    printf("libraries  %s\n", tf_library_directory());
    printf("headers    %s\n\n", tf_include_directories()->at[0]);
}

static void print_setting(const struct tf_setting *setting, const struct tf_origin *origin,
                          const struct tf_settings *settings, bool by_flag)
{
    bool is_path = setting->type == TF_TYPE_FILE || setting->type == TF_TYPE_DIRECTORY;
    const char *text = is_path ? (const char *)settings + setting->offset : origin->text;
    printf("%-25s %-12s ", setting->variable, *text ? text : "(unset)");
    if (by_flag)
        puts("flag");
    else if (origin->kind == TF_ORIGIN_CONFIG)
        printf("config file %s:%u\n", settings->config, origin->line);
    else
        puts(origin->kind == TF_ORIGIN_ENVIRONMENT ? "environment" : "default");
}

static int run_info(int argc, char **argv)
{
    struct tf_setting_flags flags;
    tf_setting_flags_init(&flags, &(struct tf_flag){0});
    int operands = tf_read_flags(argc, argv, flags.list.at);
    free(flags.list.at);
    if (operands)
        return operands < 0 ? TF_EXIT_USAGE : tf_usage("info takes only flags, not '%s'", argv[1]);
    struct tf_settings settings;
    struct tf_origin origins[TF_SETTING_N];
    if (!tf_flags_check(&settings, origins, true))
        return TF_EXIT_FAILURE;
    print_build();
    for (size_t i = 0; i < TF_SETTING_N; i++)
        print_setting(&tf_setting_table[i], &origins[i], &settings, flags.settings[i].given);
    return TF_EXIT_OK;
}

TF_COMMAND(30, .name = "info", .arguments = "[SETTINGS]",
           .summary = "Show the hooks built in, and every setting with its value and origin.",
           .help = "It also checks the config and filter files, so run it before a long job.\n",
           .run = run_info)
