/* Spends half a second of CPU time on a file that never blocks, or sleeps in a socket: writer WAY.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define TRACED __attribute__((noinline))

static volatile long sink;

TRACED static void compute(void)
{
    for (int i = 0; i < 20000; i++)
        sink++;
}

TRACED static void as_text(FILE *file)
{
    for (int i = 0; i < 2000; i++)
        fprintf(file, "%d %.17g\n", i, i / 7.0);
    sink++;
}

TRACED static void in_pieces(FILE *file)
{
    for (int i = 0; i < 2000; i++)
        sink += pwrite(fileno(file), "12345678", 8, 8 * i);
}

TRACED static void from_socket(void)
{
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 500000},
               sizeof(struct timeval));
    sink += read(ends[0], &(char){0}, 1);
}

int main(int argc, char **argv)
{
    (void)argc;
    if (strcmp(argv[1], "from_socket") == 0) {
        from_socket();
        return 0;
    }
    FILE *file = fopen(strcmp(argv[1], "as_text") == 0 ? "/dev/null" : "pieces", "w");
    if (!file)
        return 1;
    for (struct timespec used = {0, 0}; !used.tv_sec && used.tv_nsec < 500000000;
         clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used)) {
        compute();
        (strcmp(argv[1], "as_text") == 0 ? as_text : in_pieces)(file);
    }
    return fclose(file);
}
