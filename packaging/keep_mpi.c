/* The MPI layer defines nearly every function of MPI, so --as-needed may drop the MPI library from
 * a program. The linker takes this in for -u tracefit_keep_mpi, and then needs the library. */
double PMPI_Wtime(void);

__attribute__((visibility("hidden"))) double (*const tracefit_keep_mpi)(void) = PMPI_Wtime;
