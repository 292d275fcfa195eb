/* Prints whether each function seems to exist: by a weak reference, and to dlsym. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

__attribute__((weak)) int MPI_Initialized(int *flag), MPI_Send_c(void), mpi_send_f08ts_large_(void);

int main(void)
{
    int flag;
    if (MPI_Initialized)
        MPI_Initialized(&flag);
    printf("weak %d %d %d\n", !!MPI_Initialized, !!MPI_Send_c, !!mpi_send_f08ts_large_);
    printf("dlsym %d %d %d\n", !!dlsym(RTLD_DEFAULT, "MPI_Send"),
           !!dlsym(RTLD_DEFAULT, "MPI_Send_c"), !!dlsym(RTLD_DEFAULT, "PMPI_Session_init"));
    return 0;
}
