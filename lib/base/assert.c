#include "base/assert.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

void tf_assertion_failed(const char *text)
{
    (void)!write(STDERR_FILENO, text, strlen(text));
    kill(getpid(), SIGKILL);
    __builtin_trap();
}
