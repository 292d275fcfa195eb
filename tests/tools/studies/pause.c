/* Preloaded into the tool, it holds up the writing of an archive until standard input ends. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int OTF2_Archive_Close(void *archive)
{
    getchar();
    return ((int (*)(void *))dlsym(RTLD_NEXT, "OTF2_Archive_Close"))(archive);
}
