/* What the other loaded objects import from MPI, and where the loader has bound that. */
#ifndef TF_MPI_LIBRARY_IMPORTS_H
#define TF_MPI_LIBRARY_IMPORTS_H

#include "base/dynamic.h"
#include "mpi/wrappers/stubs.h"

/* A layer that comes after the MPI library gets no call. This binds the imports of the objects that
 * are loaded now as if it had come just before. */
void tf_mpi_take_over(const struct tf_dynamic *library);

/* The layer defines all functions of its mpi.h, and a program that asks whether one exists must
 * get its own library's answer. This takes the others away from dlsym and from weak references.
 * Without a `library`, one may yet be loaded, and only the weak references lose them. */
void tf_mpi_withdraw_absent(const struct tf_dynamic *library);

/* Whether PMPI_Name is how the program's calls reach us: from its own wrapper, or another tool. */
bool tf_mpi_is_wrapped_in_front(enum tf_mpi_id id);

/* Warns of imported functions that do not lead through the layer. */
void tf_mpi_warn_of_bypasses(void);

#endif
