/* Loads MPI by itself: opens_mpi WAY MPI-LIBRARY PLUGIN. The plugin has a function `work`. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

int main(int argc, char **argv)
{
    (void)argc;
    void *library = dlopen(argv[2], RTLD_NOW | RTLD_GLOBAL);
    void *scope = strcmp(argv[1], "handle") == 0 ? library : RTLD_DEFAULT;
    ((int (*)(int *, char ***))dlsym(scope, "MPI_Init"))(NULL, NULL);
    int deep = strncmp(argv[1], "deep", 4) == 0 ? RTLD_DEEPBIND : 0;
    void *plugin = dlopen(argv[3], (strcmp(argv[1], "deep-lazy") ? RTLD_NOW : RTLD_LAZY) | deep);
    ((int (*)(void))dlsym(plugin, "work"))();
    return ((int (*)(void))dlsym(scope, "MPI_Finalize"))();
}
