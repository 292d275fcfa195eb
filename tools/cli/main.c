/* The tracefit tool: finds the command and runs it. */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "cli/manual.h"
#include "settings/text.h"

static bool asks_for_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static int list_commands(void)
{
    puts("usage: tracefit COMMAND [ARGUMENTS]\n");
    for (const struct tf_command *const *command = tf_commands(); *command; command++)
        printf("  %-8s %s\n", (*command)->name, (*command)->summary);
    puts("\n'tracefit COMMAND --help' says more.");
    return TF_EXIT_OK;
}

static int run_command(const char *name, bool help, int argc, char **argv)
{
    struct tf_nearest nearest = {.word = name};
    for (const struct tf_command *const *command = tf_commands(); *command; command++) {
        tf_nearest_offer(&nearest, (*command)->name);
        if (strcmp(name, (*command)->name) != 0)
            continue;
        if (!help)
            return (*command)->run(argc, argv);
        tf_print_help(*command);
        return TF_EXIT_OK;
    }
    return tf_usage("unknown command '%s'; did you mean %s? 'tracefit --help' lists them", name,
                    nearest.best);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return tf_usage("no command given; 'tracefit --help' lists them");
    if (asks_for_help(argv[1]) || strcmp(argv[1], "help") == 0)
        return argc > 2 ? run_command(argv[2], true, 0, NULL) : list_commands();
    if (strcmp(argv[1], "--version") == 0) {
        puts("tracefit " TF_VERSION);
        return TF_EXIT_OK;
    }
    if (strcmp(argv[1], "--generate") == 0)
        return tf_print_manual(argc > 2 ? argv[2] : "");
    return run_command(argv[1], argc > 2 && asks_for_help(argv[2]), argc - 1, argv + 1);
}
