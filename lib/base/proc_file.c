#include "base/proc_file.h"

#include <stdlib.h>
#include <string.h>

#include "base/strbuf.h"
#include "base/system.h"

static struct tf_proc_reads reads;

struct tf_proc_reads tf_proc_reads(void)
{
    return (struct tf_proc_reads){TF_LOAD(reads.calls), TF_LOAD(reads.bytes)};
}

void tf_proc_file_open(struct tf_descriptor *source, const char *path)
{
    tf_descriptor_hold(source, tf_open_file(path, O_RDONLY));
}

static size_t read_text(long file, char *text, size_t size)
{
    long length = TF_SYSCALL(SYS_pread64, file, text, size - 1, 0);
    TF_FETCH_ADD(reads.calls, 1);
    if (length <= 0)
        return 0;
    TF_FETCH_ADD(reads.bytes, (uint64_t)length);
    text[length] = '\0';
    return (size_t)length;
}

size_t tf_proc_file_read(const struct tf_descriptor *source, char *text, size_t size)
{
    return tf_descriptor_is_open(source) ? read_text(source->number, text, size) : 0;
}

size_t tf_proc_read(const char *path, char *text, size_t size)
{
    long file = tf_open_file(path, O_RDONLY);
    if (file < 0)
        return 0;
    size_t length = read_text(file, text, size);
    TF_SYSCALL(SYS_close, file);
    return length;
}

size_t tf_proc_read_thread(uint32_t tid, const char *name, char *text, size_t size)
{
    char path[64];
    TF_PRINT_INTO(path, "/proc/self/task/%u/%s", tid, name);
    return tf_proc_read(path, text, size);
}

uint64_t tf_number_after(const char *text, const char *label, int base)
{
    const char *found = strstr(text, label);
    return found ? strtoull(found + strlen(label), NULL, base) : 0;
}
