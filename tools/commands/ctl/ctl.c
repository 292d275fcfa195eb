/* tracefit ctl: talks to a running process. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands/ctl/diagnose.h"
#include "commands/ctl/gather.h"
#include "commands/ctl/launcher.h"
#include "commands/ctl/script.h"
#include "commands/ctl/show.h"
#include "common/arguments.h"
#include "common/command.h"
#include "monitor/control/protocol.h"
#include "settings/text.h"
#include "settings/units.h"
#include "settings/value.h"

#define TIMEOUT_NS (TF_GATHER_TIMEOUT_S * UINT64_C(1000000000))
#define VERBS "status, backtrace, snapshot, diagnose, reload, resume or level"

static int ask(pid_t pid, const char *request, void (*show)(pid_t, const struct tf_reply *))
{
    struct tf_reply reply = {0};
    bool done = tf_ask(pid, request, &reply);
    if (done && show)
        show(pid, &reply);
    tf_reply_free(&reply);
    return done ? TF_EXIT_OK : TF_EXIT_FAILURE;
}

/* mkdir is atomic, so two commands at once get different numbers. */
static bool make_next_directory(const char *output, char directory[PATH_MAX])
{
    errno = EEXIST;
    for (unsigned number = 1; errno == EEXIST; number++) {
        errno = ENAMETOOLONG;
        if (snprintf(directory, PATH_MAX, "%s/" TF_SNAPSHOT_PREFIX "%u", output, number) <
                PATH_MAX &&
            mkdir(directory, 0777) == 0)
            return true;
    }
    tf_fail("cannot make a directory in %s: %s", output, strerror(errno));
    return false;
}

static int snapshot(pid_t pid, bool own, uint64_t timeout_ns, bool diagnoses)
{
    if (!own)
        pid = tf_find_rank(pid);
    char directory[PATH_MAX];
    struct tf_gathering gathering = {directory, 1, timeout_ns, !own, diagnoses};
    struct tf_reply status = {0};
    bool made = tf_ask(pid, "claim", &status) &&
                make_next_directory(tf_reply_text(&status, "output"), directory);
    gathering.ask &= tf_reply_number(&status, "ranks") > 1;
    if (gathering.ask)
        gathering.images = tf_reply_number(&status, "ranks");
    tf_reply_free(&status);
    if (!made)
        return TF_EXIT_FAILURE;

    if (diagnoses)
        tf_await_standstill(pid);
    char request[TF_REQUEST_SIZE];
    snprintf(request, sizeof request, "snapshot %s", strrchr(directory, '/') + 1);
    if (ask(pid, request, NULL) != TF_EXIT_OK) {
        rmdir(directory);
        return TF_EXIT_FAILURE;
    }
    if (!tf_gather(&gathering))
        return TF_EXIT_FAILURE;
    if (diagnoses)
        return tf_print_diagnosis(directory);
    puts(directory);
    return TF_EXIT_OK;
}

static int set_level(pid_t pid, const char *word)
{
    enum tf_detail level;
    if (!tf_parse_level(word, &level))
        return tf_usage("bad level '%s'; allowed: " TF_LEVEL_WORDS, word);
    char request[TF_REQUEST_SIZE];
    snprintf(request, sizeof request, "level %s", tf_detail_name(level));
    return ask(pid, request, NULL);
}

static void mark_done(const char *directory)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/" TF_SNAPSHOT_DONE, directory) >= PATH_MAX)
        return;
    int file = open(path, O_CREAT | O_WRONLY | O_CLOEXEC, 0666);
    if (file >= 0)
        close(file);
}

/* The traced process starts us with every signal blocked. Those that end a job should end us. */
static void unblock_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
}

static int follow_up(int argc, char **argv)
{
    enum { DIRECTORY = 3, IMAGES, ASK, TIMEOUT, SCRIPT };
    if (argc < SCRIPT)
        return tf_usage(TF_FOLLOW_UP " is for the library's own use");
    unblock_signals();
    struct tf_gathering gathering = {argv[DIRECTORY], strtoull(argv[IMAGES], NULL, 10), TIMEOUT_NS,
                                     strcmp(argv[ASK], "ask") == 0, true};
    bool has_snapshot = *gathering.directory;
    int status = has_snapshot && !tf_gather(&gathering) ? TF_FOLLOW_UP_FAILED : 0;
    if (!status && argc > SCRIPT) {
        struct tf_words words = {0};
        for (int i = SCRIPT; i < argc; i++)
            tf_words_add(&words, argv[i]);
        if (has_snapshot)
            tf_words_add(&words, gathering.directory);
        status = tf_run_script(words.at, strtoull(argv[TIMEOUT], NULL, 10));
        tf_words_free(&words);
    }
    if (gathering.images > 1 && argc > SCRIPT)
        mark_done(gathering.directory);
    return status;
}

static int timed_out(int argc, char **argv)
{
    enum { DIRECTORY = 3, IMAGES, COUNT };
    const char *slash = argc == COUNT ? strrchr(argv[DIRECTORY], '/') : NULL;
    if (!slash || !tf_starts_with(slash + 1, TF_HANG_PREFIX))
        return tf_usage(TF_TIMED_OUT " is for the library's own use");
    unblock_signals();
    uint64_t images = strtoull(argv[IMAGES], NULL, 10);
    return tf_gather(&(struct tf_gathering){argv[DIRECTORY], images, TIMEOUT_NS, images > 1, true})
               ? tf_print_timeout(argv[DIRECTORY])
               : TF_FOLLOW_UP_FAILED;
}

static int run(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], TF_TIMED_OUT) == 0)
        return timed_out(argc, argv);
    if (argc > 1 && strcmp(argv[1], TF_FOLLOW_UP) == 0)
        return follow_up(argc, argv);
    bool own = false;
    const char *wait = NULL;
    uint64_t timeout_ns = TIMEOUT_NS;
    const struct tf_flag flags[] = {{"--own", .given = &own}, {"--wait", .value = &wait}, {0}};
    int count = tf_read_flags(argc, argv, flags);
    if (count < 0 || !tf_read_time("--wait", wait, &timeout_ns))
        return TF_EXIT_USAGE;
    if (count < 2)
        return tf_usage("ctl takes a process id and one of " VERBS);
    uint64_t number;
    if (!tf_parse_count(argv[1], &number) || !number || number > INT_MAX)
        return tf_usage("'%s' is not a process id", argv[1]);
    pid_t pid = (pid_t)number;
    const char *verb = argv[2];
    if (!tf_is_one_of(verb, "status backtrace snapshot diagnose reload resume level"))
        return tf_usage("ctl cannot '%s'; allowed: " VERBS, verb);
    bool diagnoses = strcmp(verb, "diagnose") == 0;
    if ((own || (wait && !diagnoses)) && strcmp(verb, "snapshot") != 0)
        return tf_usage("--own and --wait are for snapshot, and --wait for diagnose too");
    if (strcmp(verb, "level") == 0)
        return count == 3 ? set_level(pid, argv[3])
                          : tf_usage("level takes one of " TF_LEVEL_WORDS);
    if (count > 2)
        return tf_usage("%s takes no argument", verb);
    if (diagnoses || strcmp(verb, "snapshot") == 0)
        return snapshot(pid, own, timeout_ns, diagnoses);
    return ask(pid, verb,
               strcmp(verb, "status") == 0      ? tf_show_status
               : strcmp(verb, "backtrace") == 0 ? tf_show_backtrace
                                                : NULL);
}

TF_COMMAND(
    110, .name = "ctl", .arguments = "PID status|backtrace|snapshot|diagnose|reload|resume|level L",
    .summary = "Talk to a running process",
    .help = "  status      the level, the buffer's use and the resolution so far\n"
            "  backtrace   the recorded calls that each thread is in\n"
            "  snapshot    write the trace so far, of all ranks, and print its directory\n"
            "    --own         of this rank only\n"
            "    --wait TIME   how long to wait for one more rank; 15s by default\n"
            "  diagnose    say why the job makes no progress: who waits for whom. It takes a\n"
            "              snapshot, and --wait as that does\n"
            "  reload      read the config file again, and end a rule's pause\n"
            "  resume      end a rule's pause\n"
            "  level L     set the base level: " TF_LEVEL_WORDS "\n"
            "\n"
            "Only the process's owner can use it, on the process's host. For snapshot\n"
            "and diagnose, PID may be that of the launcher.\n",
    .run = run)
