/* The tracefit tool: finds the command and runs it. */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "cli/manual.h"
#include "commands/cc/cmake.h"
#include "common/process.h"
#include "settings/text.h"

static bool asks_for_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

/* This comes before the command's own parsing, so that --help wins over any mistake beside it. cc
 * and run leave the words after their own flags to the command that they start. */
static bool wants_help(const struct tf_command *command, char **words)
{
    bool starts_another = strstr(command->arguments, "ARGS...");
    for (; *words && strcmp(*words, "--") != 0; words++) {
        if (asks_for_help(*words))
            return true;
        if (starts_another && **words != '-')
            break;
    }
    return false;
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
        if (!help && !wants_help(*command, argv + 1))
            return (*command)->run(argc, argv);
        tf_print_help(*command);
        return TF_EXIT_OK;
    }
    return tf_usage("unknown command '%s'; did you mean %s? 'tracefit --help' lists them", name,
                    nearest.best);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2)
        return tf_usage("no command given; 'tracefit --help' lists them");
    struct tf_words intended = tf_cmake_intended_command(argv + 1);
    if (intended.count) {
        int status = tf_exec(intended.at);
        tf_words_free(&intended);
        return status;
    }
    if (asks_for_help(argv[1]) || strcmp(argv[1], "help") == 0)
        return argc > 2 ? run_command(argv[2], true, 0, NULL) : list_commands();
    if (strcmp(argv[1], "--version") == 0) {
        puts("tracefit " TF_VERSION);
        return TF_EXIT_OK;
    }
    if (strcmp(argv[1], "--generate") == 0)
        return tf_print_manual(argc > 2 ? argv[2] : "");
    return run_command(argv[1], false, argc - 1, argv + 1);
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    if (status == TF_EXIT_OK && (fflush(stdout) != 0 || ferror(stdout)))
        return tf_fail("cannot write to standard output: %s", strerror(errno));
    return status;
}
