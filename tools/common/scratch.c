#include "common/scratch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/command.h"
#include "common/memory.h"

static const char *directory(void)
{
    const char *chosen = getenv("TMPDIR");
    return chosen && *chosen ? chosen : "/tmp";
}

static _Noreturn void give_up(void)
{
    exit(tf_fail("cannot use a temporary file in %s: %s; set TMPDIR to a directory with room",
                 directory(), strerror(errno)));
}

int tf_scratch_open(void)
{
    char *path = tf_format("%s/tracefit-XXXXXX", directory());
    int file = mkstemp(path);
    if (file < 0)
        give_up();
    unlink(path);
    free(path);
    return file;
}

void tf_scratch_write(int file, const void *data, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t n = pwrite(file, (const char *)data + done, size - done, (off_t)(offset + done));
        if (n < 0)
            give_up();
        done += (size_t)n;
    }
}

void tf_scratch_read(int file, void *data, size_t size, uint64_t offset)
{
    size_t done = 0;
    while (done < size) {
        ssize_t n = pread(file, (char *)data + done, size - done, (off_t)(offset + done));
        if (n < 0)
            give_up();
        if (n == 0)
            break;
        done += (size_t)n;
    }
    memset((char *)data + done, 0, size - done);
}
