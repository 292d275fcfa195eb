#include "settings/textfile.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Returns 0 or an errno value. The size that fstat gives is not relied on: pipes have none. */
static int read_all(int file, char **bytes, size_t *size)
{
    struct stat status;
    if (fstat(file, &status) == 0 && (size_t)status.st_size > TF_MAX_TEXT_FILE)
        return EFBIG;
    for (size_t room = 0; *size <= TF_MAX_TEXT_FILE;) {
        if (*size == room) {
            room = room ? 2 * room : 4097;
            char *grown = realloc(*bytes, room);
            if (!grown)
                return ENOMEM;
            *bytes = grown;
        }
        ssize_t got = read(file, *bytes + *size, room - *size);
        if (got == 0)
            return 0;
        if (got > 0)
            *size += (size_t)got;
        else if (errno != EINTR)
            return errno;
    }
    return EFBIG;
}

char *tf_file_read(const char *path, size_t *size, struct tf_error error)
{
    char *bytes = NULL;
    *size = 0;
    /* Opening a FIFO that nobody writes to would wait for ever. */
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    int failure = errno;
    if (file >= 0) {
        fcntl(file, F_SETFL, 0);
        failure = read_all(file, &bytes, size);
        close(file);
        if (!failure)
            return bytes;
    }
    free(bytes);
    if (failure == EFBIG)
        tf_error_set(error, "%s is larger than the limit of %zu MiB", path, TF_MAX_TEXT_FILE >> 20);
    else
        tf_error_set(error, "cannot read %s: %s", path, strerror(failure));
    return NULL;
}

/* Writes at most 3 bytes for every 2, and sets `*size` to their count. iconv loads a module of the
 * C library into the process, so no other encoding comes here. False if it cannot. */
static bool from_utf16(const char *bytes, size_t *size, char *text)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return false;
    /* An odd last byte is what `echo >> FILE` leaves. */
    size_t left = *size / 2 * 2, room = *size / 2 * 3;
    char *in = (char *)bytes, *out = text;
    /* It stops only at half a surrogate pair, which reads as the replacement character. */
    for (; iconv(converter, &in, &left, &out, &room) == (size_t)-1; in += 2, left -= 2, room -= 3)
        out = stpcpy(out, "\ufffd");
    iconv_close(converter);
    *size = (size_t)(out - text);
    return true;
}

char *tf_text_clean(const char *bytes, size_t size, const char *name, struct tf_error error)
{
    bool is_utf16 = size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2));
    char *text = calloc(size + (is_utf16 ? size / 2 : 0) + 1, 1);
    if (!text) {
        tf_error_set(error, "no memory to read %s", name);
        return NULL;
    }
    if (is_utf16 && !from_utf16(bytes, &size, text)) {
        tf_error_set(error,
                     "%s is UTF-16, and iconv cannot load its module for that; save it as UTF-8",
                     name);
        free(text);
        return NULL;
    }
    if (!is_utf16 && size)
        memcpy(text, bytes, size);

    size_t length = 0;
    unsigned line = 1;
    for (size_t i = 0; i < size; i++) {
        if (!text[i]) {
            tf_error_at(error, name, line, "a zero byte: this is not a text file");
            free(text);
            return NULL;
        }
        /* Files that were joined have byte-order marks in the middle. */
        if (tf_starts_with(text + i, "\ufeff")) {
            i += 2;
        } else if (tf_starts_with(text + i, "\u00a0")) { /* a no-break space */
            text[length++] = ' ';
            i++;
        } else if (text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n')) {
            text[length++] = '\n';
            line++;
        } else if (text[i] != '\r' && !(text[i] == '\x1a' && i + 1 == size)) {
            text[length++] = text[i]; /* all but the Ctrl-Z that ends a DOS file */
        }
    }
    text[length] = '\0';
    return text;
}

char *tf_text_load(const char *path, struct tf_error error)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)) {
        tf_error_set(error, "%s is a pipe, which can be read only once; name a file", path);
        return NULL;
    }
    size_t size;
    char *bytes = tf_file_read(path, &size, error);
    char *text = bytes ? tf_text_clean(bytes, size, path, error) : NULL;
    free(bytes);
    return text;
}
