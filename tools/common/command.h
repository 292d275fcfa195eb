/* What the commands of the tracefit tool have in common. */
#ifndef TF_COMMON_COMMAND_H
#define TF_COMMON_COMMAND_H

enum {
    TF_EXIT_OK = 0,
    TF_EXIT_FAILURE = 1,
    TF_EXIT_USAGE = 2,
    TF_EXIT_NO_VERDICT = 3, /* a failure, where 1 is a verdict */
};

struct tf_command {
    const char *name;
    const char *arguments;             /* as in a synopsis */
    const char *summary;               /* one line */
    const char *help;                  /* what `tracefit NAME --help` adds to those, or null */
    int (*run)(int argc, char **argv); /* argv[0] is the name; returns the exit status */
};

/* Lists a command in the tool. Commands are shown by rising `order`. */
#define TF_COMMAND(order, ...)                                                                     \
    __attribute__((constructor(200 + (order)))) static void add_command_##order(void)              \
    {                                                                                              \
        static const struct tf_command command = {__VA_ARGS__};                                    \
        tf_command_add(&command);                                                                  \
    }

void tf_command_add(const struct tf_command *command);

/* The commands, with a null after the last. */
const struct tf_command *const *tf_commands(void);

/* Prints one line to standard error, and returns `status` for the command to end with. */
__attribute__((format(printf, 2, 3))) int tf_complain(int status, const char *format, ...);
#define tf_fail(...) tf_complain(TF_EXIT_FAILURE, __VA_ARGS__)
#define tf_usage(...) tf_complain(TF_EXIT_USAGE, __VA_ARGS__)
#define tf_warn(...) ((void)tf_complain(TF_EXIT_OK, __VA_ARGS__))

#endif
