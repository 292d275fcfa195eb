/* A traced library that an untraced program opens. */
#include <signal.h>

void plugin_raise(int number);

void plugin_raise(int number)
{
    raise(number);
}
