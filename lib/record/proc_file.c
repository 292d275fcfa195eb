#include "record/proc_file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/system.h"

struct tf_proc_file tf_proc_file_open(const char *path)
{
    struct tf_proc_file source = {.file = -1};
    struct rlimit limit;
    struct stat status;
    int low = open(path, O_RDONLY | O_CLOEXEC);
    if (low < 0)
        return source;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && fstat(low, &status) == 0) {
        rlim_t top = limit.rlim_cur < 1024 ? limit.rlim_cur : 1024;
        source = (struct tf_proc_file){fcntl(low, F_DUPFD_CLOEXEC, (int)(top - top / 16)),
                                       status.st_dev, status.st_ino};
    }
    close(low);
    return source;
}

bool tf_proc_file_is_open(struct tf_proc_file *source)
{
    struct stat status = {0};
    if (source->file < 0 || TF_SYSCALL(SYS_fstat, source->file, &status) != 0 ||
        status.st_dev != source->device || status.st_ino != source->inode)
        source->file = -1;
    return source->file >= 0;
}

size_t tf_proc_file_read(struct tf_proc_file *source, char *text, size_t size)
{
    if (!tf_proc_file_is_open(source))
        return 0;
    long length = TF_SYSCALL(SYS_pread64, source->file, text, size - 1, 0);
    if (length <= 0)
        return 0;
    text[length] = '\0';
    return (size_t)length;
}
