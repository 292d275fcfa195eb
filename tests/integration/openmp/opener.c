/* Usage: opener now|lazy|deep|global LIBRARY... Calls each copy of library.c, and then each again.
 */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    char how = argv[1][0];
    int flags = how == 'l' ? RTLD_LAZY : RTLD_NOW;
    flags |= how == 'd' ? RTLD_DEEPBIND : how == 'g' ? RTLD_GLOBAL : 0;
    for (int i = 0; i < 2 * (argc - 2); i++) {
        void *library = dlopen(argv[2 + i % (argc - 2)], flags);
        if (!library) {
            puts(dlerror());
            return 1;
        }
        printf("%d", ((int (*)(void))dlsym(library, "sum_of_thread_numbers"))());
    }
    return 0;
}
