/* The shared library of shapes.c. */
static volatile int sink;

__attribute__((noinline)) static void library_inner(void)
{
    sink++;
}

void library_work(void)
{
    library_inner();
    sink++;
}
