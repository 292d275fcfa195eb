#include "base/proc_file.h"

#include <fcntl.h>

#include "base/system.h"

void tf_proc_file_open(struct tf_descriptor *source, const char *path)
{
    tf_descriptor_hold(source, TF_SYSCALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC));
}

size_t tf_proc_file_read(const struct tf_descriptor *source, char *text, size_t size)
{
    if (!tf_descriptor_is_open(source))
        return 0;
    long length = TF_SYSCALL(SYS_pread64, source->number, text, size - 1, 0);
    if (length <= 0)
        return 0;
    text[length] = '\0';
    return (size_t)length;
}
