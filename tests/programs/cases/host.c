/* An untraced program that is linked with a traced library, so that libc comes before tracefit. */
#include <stdlib.h>

void plugin_raise(int number);

int main(int argc, char **argv)
{
    plugin_raise(argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0);
    return 0;
}
