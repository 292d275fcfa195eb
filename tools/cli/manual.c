#include "cli/manual.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "common/setting_flags.h"
#include "common/words.h"

static const struct tf_setting *const table_end = tf_setting_table + TF_SETTING_N;

static bool takes_settings(const struct tf_command *command)
{
    return strstr(command->arguments, "[SETTINGS]");
}

static const char *default_of(const struct tf_setting *setting)
{
    return *setting->fallback ? setting->fallback : "unset";
}

void tf_print_help(const struct tf_command *command)
{
    printf("usage: tracefit %s %s\n\n%s\n", command->name, command->arguments, command->summary);
    if (command->help)
        printf("\n%s", command->help);
    if (!takes_settings(command))
        return;
    puts("\nSETTINGS, with their defaults. 'man tracefit' describes them.\n");
    for (const struct tf_setting *setting = tf_setting_table; setting < table_end; setting++) {
        char flag[TF_FLAG_SIZE];
        int width = printf("  %s %s", tf_flag_name(setting, flag), tf_flag_placeholder(setting));
        printf("%*s%s\n", 28 - width, "", default_of(setting));
    }
}

static void print_markdown(void)
{
    puts("| Variable | Default | Meaning | Allowed |\n| --- | --- | --- | --- |");
    for (const struct tf_setting *setting = tf_setting_table; setting < table_end; setting++) {
        const char *tick = *setting->fallback ? "`" : "";
        printf("| `%s` | %s%s%s | %s | %s |\n", setting->variable, tick, default_of(setting), tick,
               setting->help, setting->allowed);
    }
}

static void put_roff(const char *text)
{
    for (const char *c = text; *c; c++) {
        if (*c == '.' && (c == text || c[-1] == '\n'))
            fputs("\\&", stdout);
        if (*c == '\\')
            fputs("\\e", stdout);
        else if (*c == '\'')
            fputs("\\(aq", stdout);
        else
            printf(*c == '-' ? "\\%c" : *c == ',' ? "%c\\:" : "%c", *c);
    }
}

static void print_man_command(const struct tf_command *command)
{
    printf(".SS %s\n.B tracefit %s\n", command->name, command->name);
    put_roff(command->arguments);
    fputs("\n.PP\n", stdout);
    put_roff(command->summary);
    putchar('\n');
    if (!command->help)
        return;
    fputs(".PP\n.nf\n", stdout);
    put_roff(command->help);
    fputs(".fi\n", stdout);
}

static void print_man_setting(const struct tf_setting *setting)
{
    char flag[TF_FLAG_SIZE];
    printf(".TP\n\\fB%s\\fR, \\fB", setting->variable);
    put_roff(tf_flag_name(setting, flag));
    printf("\\fR \\fI%s\\fR\n", tf_flag_placeholder(setting));
    put_roff(setting->help);
    fputs("\nAllowed: ", stdout);
    put_roff(setting->allowed);
    fputs(".\nDefault: ", stdout);
    put_roff(default_of(setting));
    puts(".");
}

static void print_man(void)
{
    puts(".TH TRACEFIT 1 \"\" \"tracefit " TF_VERSION "\"\n.nh\n.ad l\n"
         ".SH NAME\n"
         "tracefit \\- trace a whole parallel run within a budget of memory and overhead\n"
         ".SH SYNOPSIS\n"
         ".B tracefit\n.I COMMAND\n.RI [ ARGUMENTS ]\n"
         ".SH DESCRIPTION\n"
         "tracefit records function calls, MPI, OpenMP and samples in one buffer of a fixed size\n"
         "for each process, and writes one OTF2 trace at the end.\n"
         "When the buffer is full it drops what matters least, and says what it kept.\n"
         "A program built with\n.B tracefit cc\ntraces itself; any other is started with\n"
         ".BR \"tracefit run\" .\n"
         ".SH COMMANDS");
    for (const struct tf_command *const *command = tf_commands(); *command; command++)
        print_man_command(*command);
    puts(".SH SETTINGS\n"
         "A flag beats the environment, which beats the config file, which beats the default.\n"
         "Sizes are written as 64M, 1.5G or 65536, in powers of 1024, and times as 10us, 1.5ms,\n"
         "2s or 6h.\nA bad value stops the program before it starts.");
    for (const struct tf_setting *setting = tf_setting_table; setting < table_end; setting++)
        print_man_setting(setting);
    puts(".SH EXIT STATUS\n"
         "0 on success, 1 on a failure, and 2 on wrong usage.\n"
         ".B diff \\-\\-fail\\-above\nexits 1 on a regression, and 3 on a failure.\n"
         ".B cc\nand\n.B run\nexit as the program that they start does.\n"
         ".SH EXAMPLES\n.nf\n"
         "tracefit cc mpicc \\-O2 \\-g solver.c \\-o solver\n"
         "TRACEFIT_OUTPUT=trace mpirun \\-n 4 ./solver\n"
         "tracefit report trace\n.fi\n"
         ".SH SEE ALSO\n.BR tracefit (3),\n.BR otf2\\-print (1)");
}

static void print_flags_in(const char *text)
{
    for (const char *flag = text; flag && (flag = strstr(flag, "--")); flag += 2)
        if (islower((unsigned char)flag[2]))
            printf(" %.*s", (int)strspn(flag, "-abcdefghijklmnopqrstuvwxyz"), flag);
}

/* Alternatives that a synopsis spells out, such as "status|reload". */
static void print_choices_in(const char *text)
{
    struct tf_words words = {0};
    tf_words_split(&words, text);
    for (size_t i = 0; i < words.count; i++)
        if (strchr(words.at[i], '|'))
            for (char *rest = words.at[i], *choice; (choice = strsep(&rest, "|[]"));)
                printf(*choice ? " %s" : "%s", choice);
    tf_words_free(&words);
}

static const char *values_of(const struct tf_setting *setting)
{
    switch (setting->type) {
    case TF_TYPE_LEVEL:
        return "off count annotate burst full forceoff";
    case TF_TYPE_POLICY:
        return "duration depth class occurrence";
    case TF_TYPE_RESOLUTION:
        return "common own";
    case TF_TYPE_CLOCK:
        return "auto monotonic";
    case TF_TYPE_WINDOWS:
    case TF_TYPE_TRACE_SIZE:
        return "auto off";
    default:
        return setting->zero;
    }
}

/* Whatever it does not know, bash completes as a file name. */
static void print_bash(void)
{
    char flag[TF_FLAG_SIZE];
    fputs("# shellcheck shell=bash\n"
          "_tracefit() {\n"
          "    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}\n"
          "    local flags='' words=''\n"
          "    COMPREPLY=()\n"
          "    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}\n"
          "    [[ $word == = ]] && word=''\n"
          "    [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" == *' -- '* ]] && return\n"
          "    case $COMP_CWORD:${COMP_WORDS[1]} in\n"
          "    1:*) flags=--version words='",
          stdout);
    for (const struct tf_command *const *command = tf_commands(); *command; command++)
        printf(" %s", (*command)->name);
    puts("' ;;");
    for (const struct tf_command *const *command = tf_commands(); *command; command++) {
        printf("    *:%s) flags='", (*command)->name);
        print_flags_in((*command)->arguments);
        print_flags_in((*command)->help);
        for (const struct tf_setting *setting = tf_setting_table; setting < table_end; setting++)
            if (takes_settings(*command))
                printf(" %s", tf_flag_name(setting, flag));
        fputs("' words='", stdout);
        print_choices_in((*command)->arguments);
        puts("' ;;");
    }
    puts("    esac\n"
         "    case $before in\n"
         "    --hook) words='xray fentry instrument-functions none' ;;\n"
         "    --mpi) words='openmpi mpich none' ;;");
    for (const struct tf_setting *setting = tf_setting_table; setting < table_end; setting++)
        if (values_of(setting))
            printf("    %s) words='%s' ;;\n", tf_flag_name(setting, flag), values_of(setting));
    puts("    esac\n"
         "    [[ $word == -* ]] && words=\"$flags --help\"\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\" | sort -u)\n"
         "}\n"
         "complete -o default -F _tracefit tracefit");
}

int tf_print_manual(const char *kind)
{
    if (strcmp(kind, "man") == 0)
        print_man();
    else if (strcmp(kind, "bash") == 0)
        print_bash();
    else if (strcmp(kind, "markdown") == 0)
        print_markdown();
    else
        return tf_usage("--generate takes man, bash or markdown");
    return TF_EXIT_OK;
}
