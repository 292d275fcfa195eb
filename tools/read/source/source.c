#include "read/source/source.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/utf8.h"
#include "common/text.h"
#include "read/source/search.h"

#define LARGEST_FILE (16 << 20)
#define LONGEST_LINE 300U
#define TAB_WIDTH 8U
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Compilers end a line at LF, at CR LF and at a lone CR. */
static void find_lines(struct tf_source_file *file, uint32_t size)
{
    const char *bytes = file->bytes;
    uint32_t at = strncmp(bytes, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
    for (*TF_APPEND(file->starts) = at; at < size; at++)
        if (bytes[at] == '\n' || (bytes[at] == '\r' && bytes[at + 1] != '\n') || at + 1 == size)
            *TF_APPEND(file->starts) = at + 1;
}

/* Returns null, or why it cannot be read. */
static const char *load(struct tf_source_file *file)
{
    struct stat status;
    if (stat(file->path, &status) != 0)
        return strerror(errno);
    if (!S_ISREG(status.st_mode))
        return "not a regular file";
    if (status.st_size > LARGEST_FILE)
        return "it is larger than 16 MiB";
    FILE *stream = fopen(file->path, "re");
    if (!stream)
        return strerror(errno);
    file->modified = status.st_mtime > 0 ? (uint64_t)status.st_mtime : 0;
    file->bytes = tf_allocate((size_t)status.st_size + 1, 1);
    size_t size = fread(file->bytes, 1, (size_t)status.st_size, stream);
    const char *problem = ferror(stream) ? strerror(errno) : NULL;
    fclose(stream);
    if (!problem)
        find_lines(file, (uint32_t)size);
    return problem;
}

struct tf_source_file tf_source_read(const char *path, const struct tf_words *directories)
{
    struct tf_words found = {0};
    tf_search_file(&found, directories, path, "");
    struct tf_source_file file = {.path = tf_copy_text(found.count ? found.at[0] : path)};
    tf_words_free(&found);
    const char *problem = load(&file);
    file.problem = problem ? tf_copy_text(problem) : NULL;
    return file;
}

char *tf_source_line(const struct tf_source_file *file, uint32_t line)
{
    if (line == 0 || line > tf_source_length(file))
        return NULL;
    const char *at = file->bytes + file->starts.at[line - 1];
    const char *end = file->bytes + file->starts.at[line];
    while (end > at && end[-1] && strchr(" \t\r\n", end[-1]))
        end--;
    char *text = NULL;
    size_t size, column = 0;
    FILE *stream = tf_need(open_memstream(&text, &size));
    while (at < end && column < LONGEST_LINE) {
        char character[5] = "";
        size_t length = tf_utf8_length(at) ?: 1;
        size_t width = *at == '\t' ? TAB_WIDTH - column % TAB_WIDTH : 1;
        memcpy(character, at, length);
        if (*at == '\t')
            fprintf(stream, "%*s", (int)width, "");
        else if (*at)
            tf_put_line_text(stream, character, "");
        else
            fputs("\\x00", stream);
        column += width;
        at += length;
    }
    fputs(at < end ? "..." : "", stream);
    fclose(stream);
    return tf_need(text);
}

void tf_source_free(struct tf_source_file *file)
{
    free(file->path);
    free(file->problem);
    free(file->bytes);
    free(file->starts.at);
}
