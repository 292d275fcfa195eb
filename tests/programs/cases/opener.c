/* A C program that opens a library, and with it the C++ runtime, and calls a function of it. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void *library = argc > 2 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    void (*function)(void) = library ? (void (*)(void))dlsym(library, argv[2]) : NULL;
    if (!function)
        return puts(dlerror());
    function();
    return 0;
}
