/* Each function's first and last line with code are marked. */
static volatile int sink;
static inline void later(int value);

__attribute__((noinline)) void calls_later(int count) /* FIRST calls_later */
{
    for (int i = 0; i < count; i++)
        later(i);
    sink = 0;
} /* LAST calls_later */

__attribute__((always_inline, no_instrument_function)) static inline void later(int value)
{
    sink = value;
    sink = sink + 1;
}

int main(int argc, char **argv) /* FIRST main */
{
    (void)argv;
    calls_later(argc);
    return sink;
} /* LAST main */
