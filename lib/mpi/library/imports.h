/* Tells MPI's objects from the program's, and corrects how their MPI imports are bound.
 *
 * It writes to their GOTs and to the layer's own symbol table. The dynamic linker offers nothing
 * plainer: it can neither bind a loaded object anew nor take a definition back. The other ways are
 * to exec the program again with LD_PRELOAD or LD_AUDIT, which repeats its constructors, and to
 * build a layer for each version of each MPI. A write that is refused changes nothing, and
 * tables/suspects.h warns of calls that still miss the layer. */
#ifndef TF_MPI_LIBRARY_IMPORTS_H
#define TF_MPI_LIBRARY_IMPORTS_H

#include "base/dynamic.h"
#include "mpi/library/descriptions.h"

struct tf_dynamic tf_mpi_layer(void);

/* Whether this file, or the code at this address, is MPI's or the layer's, going by file names. */
bool tf_mpi_owns_file(const char *path);
bool tf_mpi_owns(uintptr_t address);

/* A layer that comes after the MPI library in the search order gets no call. This binds the imports
 * of the objects that are loaded now as if it had come just before. */
void tf_mpi_rebind_imports(const struct tf_dynamic *library);

/* The layer defines all functions of its mpi.h, and a program that asks whether one exists must
 * get its own library's answer. This takes the others away from dlsym and from weak references.
 * Without a `library`, one may yet be loaded, and only the weak references lose them. */
void tf_mpi_hide_absent(const struct tf_dynamic *library);

/* Whether PMPI_Name is how the program's calls reach us: from its own wrapper, or another tool. */
bool tf_mpi_is_wrapped_in_front(enum tf_mpi_id id);

/* Whether the program, or a library before the layer, defines any MPI_ function. */
bool tf_mpi_has_tool_in_front(void);

bool tf_mpi_imports(const struct tf_dynamic *object, const char *name);

#endif
