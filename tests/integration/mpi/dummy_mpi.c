/* A library of dummy MPI functions for a serial build, as several codes bring. */
int MPI_Init(int *argc, char ***argv)
{
    (void)argv;
    return 40 + *argc;
}
