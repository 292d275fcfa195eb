/* loader LIBRARY ARGUMENTS...: opens a library, and calls its `run` with the arguments. */
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char **argv)
{
    void *library = dlopen(argv[1], RTLD_NOW);
    int (*run)(int, char **) = library ? dlsym(library, "run") : NULL;
    return run ? run(argc - 1, argv + 1) : 1;
}
