#include "hooks/metric/cgroup.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/proc_file.h"
#include "base/strbuf.h"

#define ROOT "/sys/fs/cgroup"

static char folder[PATH_MAX];
static char text[8192];

/* Sets `folder` to the process's cgroup for a controller. True if that is of version 1. */
static bool enter_cgroup(const char *controller)
{
    char label[32];
    TF_PRINT_INTO(label, ":%s:", controller);
    text[0] = '\0';
    tf_proc_read("/proc/self/cgroup", text, sizeof text);
    char *first = strstr(text, label), *second = strstr(text, "0::/");
    char *path = first    ? first + strlen(label)
                 : second ? second + strlen("0::")
                          : text + strlen(text);
    path[strcspn(path, "\n")] = '\0';
    TF_PRINT_INTO(folder, ROOT "%s%s%s", first ? "/" : "", first ? controller : "", path);
    return first;
}

static bool go_up(void)
{
    char *slash = strrchr(folder, '/');
    *slash = '\0';
    return slash >= folder + strlen(ROOT);
}

static bool read_in_folder(const char *name, char *into, size_t size)
{
    static char path[PATH_MAX];
    return TF_PRINT_INTO(path, "%s/%s", folder, name) && tf_proc_read(path, into, size);
}

bool tf_cgroup_cpus(char *list, size_t size)
{
    const char *name = enter_cgroup("cpuset") ? "cpuset.effective_cpus" : "cpuset.cpus.effective";
    do
        if (read_in_folder(name, list, size))
            return true;
    while (go_up());
    return tf_proc_read("/sys/devices/system/cpu/online", list, size);
}

/* The page cache does not count, as it gives way. */
struct tf_memory_left tf_memory_left(void)
{
    struct tf_memory_left left = {0};
    if (tf_proc_read("/proc/meminfo", text, sizeof text) && strstr(text, "MemAvailable:"))
        left =
            (struct tf_memory_left){true, false, 1024 * tf_number_after(text, "MemAvailable:", 10)};
    bool is_first = enter_cgroup("memory");
    do {
        uint64_t limit = 0;
        if (read_in_folder(is_first ? "memory.limit_in_bytes" : "memory.max", text, sizeof text))
            limit = strtoull(text, NULL, 10);
        if (!limit || limit >> 60 || !read_in_folder("memory.stat", text, sizeof text))
            continue;
        uint64_t used = tf_number_after(text, is_first ? "total_rss " : "anon ", 10) +
                        tf_number_after(text, is_first ? "total_shmem " : "\nshmem ", 10);
        if (!left.is_known || limit - MIN(limit, used) < left.bytes)
            left = (struct tf_memory_left){true, true, limit - MIN(limit, used)};
    } while (go_up());
    return left;
}
