/* Knows nothing of MPI. `solve` is the main of a test program, built as a library. */
int solve(int argc, char **argv);

int main(int argc, char **argv)
{
    return solve(argc, argv);
}
