#include "flush/recover.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "flush/collective/ranks.h"
#include "flush/flush.h"
#include "flush/job/regions.h"

struct recovery {
    const char *const *paths;
    struct tf_flush_request request;
    struct tf_table modules;
    bool ok;
};

/* Leaves the size at 0 if it fails, which makes the rank a missing one. */
static void map_image(const char *path, struct tf_flush_request *request)
{
    struct stat status;
    void *image = MAP_FAILED;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd >= 0 && fstat(fd, &status) == 0)
        image = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    if (image == MAP_FAILED) {
        tf_flush_say("cannot read %s: %s", path, strerror(errno));
    } else {
        request->image = image;
        request->size = (size_t)status.st_size;
    }
    if (fd >= 0)
        close(fd);
}

static void recover_rank(struct tf_transport *transport, void *context)
{
    struct recovery *recovery = context;
    struct tf_flush_request request = recovery->request;
    request.transport = transport;
    if (recovery->paths[transport->rank])
        map_image(recovery->paths[transport->rank], &request);
    recovery->ok = tf_flush_mapped(&request, &recovery->modules);
    if (request.size)
        munmap(request.image, request.size);
}

bool tf_recover_images(const char *const *paths, uint32_t ranks, const char *directory, bool quiet)
{
    struct recovery recovery = {.paths = paths,
                                .request = {.directory = directory, .quiet = quiet}};
    tf_modules_start(&recovery.modules);
    bool ran = tf_run_ranks(ranks, TF_FLUSH_STACK_SIZE, recover_rank, &recovery);
    if (!ran)
        tf_flush_say("cannot write the trace to %s: %u ranks do not fit in one process", directory,
                     ranks);
    tf_modules_free(&recovery.modules);
    return ran && recovery.ok;
}
