#include "runtime/crash/fallback.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/signal_name.h"
#include "base/strbuf.h"
#include "buffer/tables.h"
#include "output/directory.h"
#include "process/warnings.h"
#include "settings/settings.h"

/* Buffers are static: a handler may have little stack. */
static char working_directory[TF_PATH_SIZE], temporary_directory[TF_PATH_SIZE];

/* Where a fallback directory may be made. The first is the most likely to be shared by all nodes
 * and to outlast the job. */
static const char *const places[] = {working_directory, temporary_directory, "/var/tmp", "/tmp"};

static struct {
    char directory[TF_PATH_SIZE], file[TF_PATH_SIZE]; /* empty if there is no image */
    bool elsewhere;                                   /* in a fallback directory */
    bool whole, made_directory, announced;
} saved;

static int output_error; /* why the output directory did not take it */

void tf_fallback_prepare(void)
{

    if (!getcwd(working_directory, sizeof working_directory))
        working_directory[0] = '\0';
    const char *temporary = getenv("TMPDIR");
    TF_PRINT_INTO(temporary_directory, "%s", temporary && temporary[0] == '/' ? temporary : "");
}

bool tf_fallback_has_image(void)
{
    return saved.file[0];
}

void tf_fallback_discard(void)
{
    if (saved.file[0])
        unlink(saved.file);
    if (saved.file[0] && strcmp(saved.directory, tf_output_path()) != 0)
        rmdir(saved.directory);
    saved.file[0] = '\0';
}

/* Returns 0 or an errno. `made` tells whether a file is left, which may be truncated. */
static int write_file(const char *name, const struct tf_ending *ending, bool *made)
{
    long file = tf_open_file(name, O_CREAT | O_EXCL | O_WRONLY);
    *made = file >= 0;
    if (file < 0)
        return (int)-file;
    /* `tracefit recover` waits for it. */
    TF_SYSCALL(SYS_flock, file, LOCK_EX | LOCK_NB);
    int error = tf_save_image((int)file, ending);
    struct stat status;
    bool useless = error && (fstat((int)file, &status) != 0 ||
                             status.st_size < (off_t)sizeof(struct tf_header));
    /* A file server may report a quota only now. */
    int late_error = (int)-TF_SYSCALL(SYS_close, file);
    if (useless) {
        unlink(name);
        *made = false;
    }
    return error ? error : late_error;
}

static int save_in(const char *directory, const struct tf_ending *ending, bool last)
{
    static char name[TF_PATH_SIZE], draft[TF_PATH_SIZE];
    TF_PRINT_INTO(name, "%s/rank-%u" TF_IMAGE_SUFFIX, directory, tf_buffer.header->rank);

    /* An earlier image stays until this one is whole. */
    bool replaces = strcmp(name, saved.file) == 0;
    if (!TF_PRINT_INTO(draft, "%s%s", name, replaces ? ".new" : ""))
        return ENAMETOOLONG;

    bool made;
    int error = write_file(draft, ending, &made);
    if (!error && replaces)
        error = (int)-TF_SYSCALL(SYS_renameat2, AT_FDCWD, draft, AT_FDCWD, name, 0);
    /* A truncated file is better than none. */
    if (error && !(made && last && !saved.file[0])) {
        if (made)
            unlink(draft);
        return error;
    }
    if (!replaces)
        tf_fallback_discard();
    memcpy(saved.file, name, sizeof name);
    TF_PRINT_INTO(saved.directory, "%s", directory);
    saved.elsewhere = directory != tf_output_path();
    saved.whole = !error;
    return error;
}

/* The ranks of a job that see the same place meet in one directory. */
static bool save_elsewhere(const char *place, const struct tf_ending *ending, bool last)
{
    static char directory[TF_PATH_SIZE];
    if (!place[0] ||
        !TF_PRINT_INTO(directory, "%s/tracefit-images-%lu", place, tf_buffer.header->job))
        return false;
    bool made = mkdir(directory, 0700) == 0;
    struct stat status;
    if (lstat(directory, &status) != 0 || !S_ISDIR(status.st_mode) ||
        (!made && status.st_uid != geteuid()))
        return false;
    int error = save_in(directory, ending, last);
    if (made && strcmp(saved.directory, directory) == 0)
        saved.made_directory = true;
    else if (made)
        rmdir(directory);
    return !error;
}

static void free_a_descriptor(void)
{
    long file = tf_open_file("/", O_PATH);
    if (file == -EMFILE)
        tf_descriptors_close_ours();
    else if (file >= 0)
        TF_SYSCALL(SYS_close, file);
}

void tf_fallback_save(const struct tf_ending *ending, bool last)
{
    free_a_descriptor();
    /* MPI_Init may yet come, and the directory's name is for rank 0 to claim then. */
    bool stays_out = !last && !tf_is_first_rank() && !tf_buffer.header->ranks;
    output_error = stays_out ? 0 : tf_output_claim();
    if (!stays_out && !output_error)
        output_error = save_in(tf_output_path(), ending, last);
    for (size_t i = 0; (stays_out || output_error) && i < sizeof places / sizeof *places; i++)
        if (save_elsewhere(places[i], ending, last))
            break;
}

/* Quoted for a shell, and on one line whatever the bytes are. */
static void add_quoted(struct tf_strbuf *text, const char *word)
{
    bool plain = !word[strspn(
        word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:@_")];
    bool printable = true;
    for (const unsigned char *byte = (const unsigned char *)word; *byte; byte++)
        printable &= *byte >= ' ' && *byte != 0x7f;
    tf_strbuf_add(text, plain ? "" : printable ? "'" : "$'");
    for (const unsigned char *byte = (const unsigned char *)word; *byte; byte++) {
        if (!printable && (*byte < ' ' || *byte >= 0x7f || strchr("'\\", *byte)))
            tf_strbuf_printf(text, "\\%u%u%u", *byte / 64U, *byte / 8U % 8, *byte % 8U);
        else
            tf_strbuf_add(text, *byte == '\'' ? "'\\''" : (char[]){(char)*byte, '\0'});
    }
    tf_strbuf_add(text, plain ? "" : "'");
}

/* strerror is not async-signal-safe. */
static void add_error(struct tf_strbuf *text, int error)
{
    const char *meaning = error == ENOSPC                       ? "no space left on device"
                          : error == EDQUOT                     ? "disk quota exceeded"
                          : error == EFBIG                      ? "file size limit exceeded"
                          : error == EACCES || error == EPERM   ? "permission denied"
                          : error == EROFS                      ? "read-only file system"
                          : error == EMFILE                     ? "too many open files"
                          : error == ENOENT || error == ENOTDIR ? "no such directory"
                                                                : NULL;
    if (meaning)
        tf_strbuf_printf(text, " (%s)", meaning);
    else
        tf_strbuf_printf(text, " (error %u)", (unsigned)error);
}

/* One rank prints the line for each directory. A rank whose image is missing or truncated prints
 * its own. */
static bool is_ours_to_tell(void)
{
    bool first = tf_output_release();
    if (!saved.file[0] || !saved.whole)
        return true;
    return saved.elsewhere ? saved.made_directory : first || tf_buffer.header->ranks <= 1;
}

void tf_fallback_announce(const char *cause, int signal)
{
    const struct tf_header *header = tf_buffer.header;
    if (!is_ours_to_tell() || saved.announced)
        return;
    saved.announced = true;
    static char line[8 * TF_PATH_SIZE + 512];
    struct tf_strbuf text = tf_strbuf_in(line, sizeof line);
    if (header->ranks)
        tf_strbuf_printf(&text, "rank %u ", header->rank);
    else
        tf_strbuf_add(&text, "the program ");
    tf_strbuf_printf(&text, cause ? "%s" : "got %s", cause ?: tf_signal_name((unsigned)signal) ?: "a signal");
    if (output_error) {
        tf_strbuf_add(&text, "; cannot save its image in ");
        add_quoted(&text, tf_output_path());
        add_error(&text, output_error);
        if (!saved.file[0])
            tf_strbuf_add(&text, " or anywhere else");
        else
            tf_strbuf_printf(&text, ", so %s, on %s",
                             saved.whole ? "it is elsewhere" : "only a part of it is kept",
                             (const char *)tf_at(header->host));
    }
    if (saved.file[0]) {
        tf_strbuf_add(&text, "; to get the trace, run: tracefit recover ");
        add_quoted(&text, saved.directory);
    }
    tf_say_text(line);
}
