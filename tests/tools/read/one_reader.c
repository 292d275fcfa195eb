/* Preloaded into the tool, it leaves that one of its two ways to read events: with -DDIRECT its own
 * decoder, and else OTF2's reader. */
#include <stddef.h>

#ifdef DIRECT
void *OTF2_Reader_GetEvtReader(void)
{
    return NULL;
}
#else
int OTF2_Reader_GetVersion(void)
{
    return 1;
}
#endif
