/* A library that stands in for MPI in a serial build, as several codes bring. */
int MPI_Init(int *argc, char ***argv)
{
    (void)argv;
    return 40 + *argc;
}
