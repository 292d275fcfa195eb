/* The tracefit tool: finds the command and runs it. */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "cli/command.h"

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

static int describe(const struct tf_command *command)
{
    printf("usage: tracefit %s %s\n\n%s\n", command->name, command->arguments, command->summary);
    if (command->help)
        printf("\n%s", command->help);
    return TF_EXIT_OK;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return tf_usage("no command given; 'tracefit --help' lists them");
    if (asks_for_help(argv[1]))
        return list_commands();
    if (strcmp(argv[1], "--version") == 0) {
        puts("tracefit " TF_VERSION);
        return TF_EXIT_OK;
    }
    for (const struct tf_command *const *command = tf_commands(); *command; command++) {
        if (strcmp(argv[1], (*command)->name) != 0)
            continue;
        if (argc > 2 && asks_for_help(argv[2]))
            return describe(*command);
        return (*command)->run(argc - 1, argv + 1);
    }
    return tf_usage("unknown command '%s'; 'tracefit --help' lists them", argv[1]);
}
