/* Opens builds of plugin.c. With two, it bids each farewell and closes it. With one, it opens it,
 * works and closes it, over and over, and prints how many calls `kernel` had. */
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc > 2) {
        void *plugins[] = {dlopen(argv[1], RTLD_LAZY), dlopen(argv[2], RTLD_LAZY)};
#pragma clang loop unroll(disable)
        for (int i = 0; i < argc - 1; i++) {
            ((int (*)(void))dlsym(plugins[i], "farewell"))();
            dlclose(plugins[i]);
        }
        return 0;
    }
    long calls = 0;
    for (; clock() < CLOCKS_PER_SEC / 2; calls += 20000) {
        void *plugin = dlopen(argv[1], RTLD_LAZY);
        ((void (*)(int))dlsym(plugin, "work"))(20000);
        dlclose(plugin);
        usleep(5000);
    }
    printf("%ld\n", calls);
    return 0;
}
