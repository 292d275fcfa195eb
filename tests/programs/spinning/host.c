/* Opens, runs and closes each library in turn, and prints where it was.
 * Usage: host MILLISECONDS LIBRARY... One written +LIBRARY stays open until it is named again.
 * With -DLINKED it also calls the one it is linked to. */
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "spin.h"

void plugin_run(long milliseconds);

FUNCTION static int visit(const char *path, long milliseconds)
{
    bool stays = path[0] == '+';
    void *was_open = dlopen(path + stays, RTLD_NOW | RTLD_NOLOAD);
    void *library = was_open ? was_open : dlopen(path + stays, RTLD_NOW);
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    void (*run)(long) = (void (*)(long))dlsym(library, "plugin_run");
    run(milliseconds);
    printf("%p\n", (void *)run);
    int failed = (was_open && dlclose(library) != 0) || (!stays && dlclose(library) != 0);
#ifdef TAKES_PLACE
    /* It has to go elsewhere when it comes back. */
    failed |= mmap((void *)((uintptr_t)run & -4096UL), 4096, PROT_NONE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED &&
              errno != EEXIST;
#endif
    return failed;
}

int main(int argc, char **argv)
{
    int failures = 0;
#ifdef LINKED
    plugin_run(0);
#endif
    for (int i = 2; i < argc; i++)
        failures += visit(argv[i], strtol(argv[1], NULL, 10));
    return failures;
}
