#include "settings/textfile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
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

static char *put_utf8(char *out, uint32_t code)
{
    static const uint8_t lead[] = {0x00, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(lead[more] | code >> 6 * more);
    while (more--)
        *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return out;
}

/* By hand, since iconv would load its modules into the traced process. */
static size_t from_utf16(const uint8_t *bytes, size_t size, char *text)
{
    size_t high = bytes[0] == 0xff;
    char *out = text;
    for (size_t i = 2; i + 1 < size; i += 2) {
        uint32_t code = (uint32_t)bytes[i + high] << 8 | bytes[i + 1 - high];
        if (code >> 10 == 0x36 && i + 3 < size) {
            i += 2;
            code = 0x10000 +
                   ((code & 0x3ff) << 10 | (bytes[i + high] & 3U) << 8 | bytes[i + 1 - high]);
        }
        out = put_utf8(out, code);
    }
    return (size_t)(out - text);
}

char *tf_text_clean(const char *bytes, size_t size, const char *name, struct tf_error error)
{
    bool wide = size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2));
    char *text = calloc(size + (wide ? size / 2 : 0) + 1, 1);
    if (!text) {
        tf_error_set(error, "no memory to read %s", name);
        return NULL;
    }
    if (wide)
        size = from_utf16((const uint8_t *)bytes, size, text);
    else if (size)
        memcpy(text, bytes, size);

    size_t length = 0;
    unsigned line = 1;
    for (size_t i = 0; i < size; i++) {
        if (!text[i]) {
            tf_error_at(error, name, line, "a zero byte: this is not a text file");
            free(text);
            return NULL;
        }
        /* Files that were joined have their marks in the middle. */
        if (strncmp(text + i, "\xef\xbb\xbf", 3) == 0) {
            i += 2;
        } else if (strncmp(text + i, "\u00a0", 2) == 0) {
            text[length++] = ' ';
            i++;
        } else if (text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n')) {
            text[length++] = '\n';
            line++;
        } else if (text[i] != '\r' && !(text[i] == '\x1a' && i + 1 == size)) {
            text[length++] = text[i];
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
