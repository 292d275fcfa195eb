#include "arch/registers.h"

#include <errno.h>

/* Every hook is an ordinary call, so the compiler has saved the registers. */
void tf_call_preserving(void (*function)(void *), void *argument)
{
    int saved = errno;
    function(argument);
    errno = saved;
}
