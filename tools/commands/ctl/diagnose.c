#include "commands/ctl/diagnose.h"

#include <ftw.h>
#include <stdlib.h>
#include <unistd.h>

#include "analysis/findings/hang.h"
#include "commands/ctl/client.h"
#include "common/command.h"
#include "read/profile/load.h"

#define SETTLED_NS 1500000000U
#define ASK_EVERY_US 200000
#define MOST_ASKS 10

void tf_await_standstill(pid_t pid)
{
    uint64_t before = 0;
    for (int asks = 0; asks < MOST_ASKS; asks++) {
        struct tf_reply status = {0};
        bool answered = tf_ask(pid, "status", &status);
        uint64_t still =
            tf_reply_number(&status, tf_reply_number(&status, "ranks") ? "quiet" : "stuck");
        tf_reply_free(&status);
        if (!answered || still >= SETTLED_NS || (asks && still <= before))
            return;
        before = still;
        usleep(ASK_EVERY_US);
    }
}

static void put_line(FILE *out, const char *indent, const char *text)
{
    if (!text || !*text)
        return;
    fputs(indent, out);
    tf_put_line_text(out, text, "");
    fputc('\n', out);
}

static void put_finding(FILE *out, const struct tf_finding *finding)
{
    put_line(out, "", finding->headline);
    put_line(out, "", finding->detail);
    TF_EACH (line, finding->listing)
        put_line(out, "  ", *line);
    put_line(out, "", finding->advice);
    put_line(out, "Evidence: ", finding->evidence);
}

/* Null after saying why. */
static char *diagnose(const char *snapshot, bool *is_stuck)
{
    struct tf_profile *profile = tf_profile_load(snapshot);
    if (!profile)
        return NULL;
    struct tf_findings found = {0};
    tf_label_functions(profile, false);
    *is_stuck = tf_diagnose(profile, true, &found);
    char *text = NULL;
    size_t size;
    if (found.findings.count) {
        FILE *out = tf_need(open_memstream(&text, &size));
        put_finding(out, found.findings.at);
        put_line(out, "The trace so far: tracefit report ", snapshot);
        fclose(out);
    } else {
        tf_fail("the ranks in %s do not say what they wait for", snapshot);
    }
    tf_findings_free(&found);
    tf_profile_free(profile);
    return text;
}

int tf_print_diagnosis(const char *snapshot)
{
    bool is_stuck;
    char *text = diagnose(snapshot, &is_stuck);
    if (!text)
        return TF_EXIT_FAILURE;
    fputs(text, stdout);
    free(text);
    return TF_EXIT_OK;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

int tf_print_timeout(const char *snapshot)
{
    bool is_stuck;
    char *text = diagnose(snapshot, &is_stuck);
    if (!text)
        return TF_EXIT_FAILURE;
    /* In one piece, as ranks may be printing too. */
    if (is_stuck)
        dprintf(STDERR_FILENO, "tracefit: TRACEFIT_HANG_TIMEOUT has run out. The job goes on.\n%s",
                text);
    else
        nftw(snapshot, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(text);
    return TF_EXIT_OK;
}
