/* Sleeps in each library in turn, and never runs long enough in one for a sample. */
#include <dlfcn.h>
#include <unistd.h>

#ifdef NAP
int NAP(void)
{
    return usleep(150000) + 1;
}
#else
/* The arguments are pairs of a library and its function. */
int main(int argc, char **argv)
{
    for (int i = 1; i + 1 < argc; i += 2) {
        void *library = dlopen(argv[i], RTLD_NOW);
        if (!library || ((int (*)(void))dlsym(library, argv[i + 1]))() != 1)
            return 1;
        dlclose(library);
    }
    return 0;
}
#endif
