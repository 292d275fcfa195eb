#include "output/directory.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/assert.h"
#include "base/mask.h"
#include "base/strbuf.h"
#include "buffer/tables.h"
#include "process/launcher.h"
#include "process/warnings.h"
#include "settings/settings.h"

/* An empty directory counts as free, so one that a running job will use must not be empty. */
#define MARKER ".tracefit-claimed"
#define MAX_SIBLINGS 100000U
/* Left for a sibling's number and the names of the files inside. */
#define MARGIN 128U

static char path[TF_PATH_SIZE];
static bool claimed, left_to_rank_0, is_first_rank;

const char *tf_output_path(void)
{
    return path;
}

bool tf_is_first_rank(void)
{
    return is_first_rank;
}

static unsigned days_in(unsigned year, unsigned month)
{
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return month == 2 ? 28U + leap : 30 + (month + month / 8) % 2;
}

/* In UTC, and by hand. Even gmtime_r makes libc read TZ once and for all, and the program's
 * localtime_r would then miss a TZ that the program sets. */
static void add_time(struct tf_strbuf *text)
{
    enum { DAY = 86400 };
    time_t now = time(NULL);
    unsigned year = 1970, month = 1, days = (unsigned)(now / DAY), seconds = (unsigned)(now % DAY);
    for (; days >= days_in(year, month); month = month % 12 + 1) {
        days -= days_in(year, month);
        year += month == 12;
    }
    char digits[64];
    snprintf(digits, sizeof digits, "-%u%02u%02u-%02u%02u%02u", year, month, days + 1,
             seconds / 3600, seconds / 60 % 60, seconds % 60);
    tf_strbuf_add(text, digits);
}

static bool make_absolute(const char *requested, const char *program)
{
    struct tf_strbuf text = tf_strbuf_in(path, sizeof path - MARGIN);
    if (requested[0] != '/') {
        if (!getcwd(path, text.size))
            return false;
        text.length = strlen(path);
        tf_strbuf_add(&text, text.length > 1 ? "/" : "");
    }
    tf_strbuf_add(&text, requested);
    if (!requested[0]) {
        tf_strbuf_printf(&text, "tracefit-%s", program);
        add_time(&text);
    }
    while (text.length > 1 && (path[text.length - 1] == '/' ||
                               (path[text.length - 1] == '.' && path[text.length - 2] == '/')))
        path[--text.length] = '\0';
    errno = ENAMETOOLONG;
    return !text.cut_off;
}

/* Returns 0 if `directory` exists and holds nothing, else an errno. `but` does not count. */
static int check_empty(const char *directory, const char *but)
{
    long file = tf_open_file(directory, O_RDONLY | O_DIRECTORY);
    if (file < 0)
        return (int)-file;
    _Alignas(struct dirent64) char entries[512] = {0};
    long size = TF_SYSCALL(SYS_getdents64, file, entries, sizeof entries);
    TF_SYSCALL(SYS_close, file);
    const struct dirent64 *entry;
    for (long at = 0; at < size; at += entry->d_reclen) {
        entry = (const struct dirent64 *)(entries + at);
        const char *name = entry->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && strcmp(name, but) != 0)
            return ENOTEMPTY;
    }
    return 0;
}

/* Permissions do not tell of quotas, read-only mounts or servers, so really make a file. */
static int try_writing(const char *directory)
{
    int file = open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (file < 0) {
        char name[TF_PATH_SIZE + 32];
        snprintf(name, sizeof name, "%s/.tracefit-XXXXXX", directory);
        if ((file = mkostemp(name, O_CLOEXEC)) < 0)
            return errno;
        unlink(name);
    }
    close(file);
    return 0;
}

/* Tries the directory in which tf_output_claim will first make something. */
static int probe(int (*try)(const char *directory))
{
    char directory[TF_PATH_SIZE];
    memcpy(directory, path, sizeof directory);
    int error = check_empty(directory, "");
    if (error == ENOTEMPTY || (error == ENOTDIR && access(directory, F_OK) == 0))
        error = ENOENT;
    while (error == ENOENT) {
        char *slash = strrchr(directory, '/');
        if (!directory[1])
            return EEXIST;
        slash[slash == directory] = '\0';
        error = access(directory, F_OK) == 0 ? 0 : errno;
    }
    return error ? error : try(directory);
}

static int try_permission(const char *directory)
{
    return access(directory, W_OK | X_OK) == 0 ? 0 : errno;
}

/* Rank 0 names the job's directory, so it alone tries writing there. But if it exits and the
 * launcher does not end the job, the other ranks wait for it in MPI_Init for ever. Under such a
 * launcher all ranks go by the permissions, so that all stop or none does. */
static int probe_for_job(void)
{
    is_first_rank = tf_launcher_rank() == 0;
    if (!is_first_rank) {
        left_to_rank_0 = tf_launcher_ends_job();
        return left_to_rank_0 ? 0 : probe(try_permission);
    }
    int failure = probe(try_writing);
    if (!failure || tf_launcher_ends_job() || !tf_launcher_has_other_ranks() ||
        probe(try_permission))
        return failure;
    tf_say("TRACEFIT_OUTPUT: cannot write to '%.200s': %s; the job goes on, and saves its images "
           "elsewhere if that lasts",
           path, strerror(failure));
    return 0;
}

bool tf_output_prepare(const char *requested, const char *program, char *error, size_t error_size)
{
    int failure = make_absolute(requested, program) ? probe_for_job() : errno;
    if (failure)
        snprintf(error, error_size,
                 "TRACEFIT_OUTPUT: cannot write to '%.200s': %s; name a directory that can be made",
                 requested[0] ? requested : path, strerror(failure));
    return !failure;
}

void tf_make_parents(char *directory)
{
    for (char *slash = strchr(directory + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(directory, 0777);
        *slash = '/';
    }
}

/* Static, as a signal handler may have little stack. */
static const char *marker(void)
{
    static char name[TF_PATH_SIZE];
    TF_PRINT_INTO(name, "%s/" MARKER, path);
    return name;
}

static int create_marker(void)
{
    long file = tf_open_file(marker(), O_CREAT | O_EXCL | O_WRONLY);
    if (file < 0)
        return (int)-file;
    TF_SYSCALL(SYS_close, file);
    return 0;
}

/* EEXIST means that the name is taken. */
static int claim(void)
{
    if (mkdir(path, 0777) != 0 && errno != EEXIST)
        return errno;
    int error = check_empty(path, "");
    if (error)
        return error == EMFILE || error == ENFILE ? error : EEXIST;
    if ((error = create_marker()))
        return error;
    /* Another job may have claimed, filled and released it since we looked. */
    if (check_empty(path, MARKER) == 0)
        return 0;
    unlink(marker());
    return EEXIST;
}

/* The image names the directory that was claimed, which may be a sibling. */
static void set_claimed(void)
{
    claimed = true;
    struct tf_header *header = tf_image();
    const char *stored = header ? tf_at(header->output) : NULL;
    tf_ref text = stored && strcmp(stored, path) != 0 ? tf_table_text(path, TF_NEED_VITAL) : 0;
    if (text)
        header->output = text;
}

/* The directory may have been removed, or lie on a disk that only another rank's node has. */
static int remake(void)
{
    if (mkdir(path, 0777) == 0)
        return create_marker();
    return errno == EEXIST ? 0 : errno;
}

static int claim_first_free(void)
{
    size_t length = strlen(path);
    int error = claim();
    for (unsigned number = 2; error == EEXIST && number <= MAX_SIBLINGS; number++) {
        tf_strbuf_printf(&(struct tf_strbuf){path, length, sizeof path, false}, "-%u", number);
        error = claim();
    }
    if (error)
        path[length] = '\0';
    else
        set_claimed();
    return error;
}

int tf_output_claim(void)
{
    TF_ASSERT(path[0] == '/');
    /* A handler that saves the image must not find a name that is half changed. */
    uint64_t mask = tf_mask(SIG_BLOCK, TF_ALL_SIGNALS);
    if (access(path, F_OK) != 0)
        tf_make_parents(path);
    int error = claimed ? remake() : claim_first_free();
    tf_mask(SIG_SETMASK, mask);
    return error;
}

bool tf_output_was_refused(void)
{
    return left_to_rank_0 && !claimed && tf_output_claim() != 0;
}

void tf_output_share(const char *shared)
{
    if (claimed && strcmp(path, shared) == 0)
        return;
    /* A provisional crash dump before MPI_Init has claimed a directory of this rank's own. */
    if (claimed) {
        tf_output_release();
        rmdir(path);
    }
    uint64_t mask = tf_mask(SIG_BLOCK, TF_ALL_SIGNALS);
    TF_PRINT_INTO(path, "%s", shared);
    set_claimed();
    tf_mask(SIG_SETMASK, mask);
}

bool tf_output_is_taken(void)
{
    return check_empty(path, "") == ENOTEMPTY;
}

bool tf_output_release(void)
{
    return claimed && unlink(marker()) == 0;
}
