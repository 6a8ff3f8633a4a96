// library.h: the MPI library's own declarations. The layer is not linked to it, and calls it only through REAL.
#pragma once
#define OMPI_OMIT_MPI1_COMPAT_DECLS 0 // old binaries still call what MPI 3 removed
#define OMPI_WANT_MPI_INTERFACE_WARNING 0
#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#include "runtime/api/api.h"

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define LIBRARY_HAS_SESSIONS 1
#else
#define LIBRARY_HAS_SESSIONS 0
#endif

#if defined MPI_ABI_VERSION && !defined MPICH_VERSION && !defined OPEN_MPI
#define LIBRARY_HAS_STANDARD_ABI 1
#else
#define LIBRARY_HAS_STANDARD_ABI 0
#endif

// What the Fortran and C++ bindings call in place of the C functions; contracts/bindings.def has their rows.
#ifdef OPEN_MPI
int ompi_attr_create_keyval(int kind, void *copy, void *erase, int *key, void *extra, int flags, void *more);
int ompi_attr_create_keyval_fint(int kind, void *copy, void *erase, int *key, MPI_Fint extra, int flags, void *more);
int ompi_attr_create_keyval_aint(int kind, void *copy, void *erase, int *key, MPI_Aint extra, int flags, void *more);
int ompi_attr_set_fint(int kind, void *object, void *table, int key, MPI_Fint value, bool predefined);
int ompi_attr_set_aint(int kind, void *object, void *table, int key, MPI_Aint value, bool predefined);
MPI_Errhandler ompi_errhandler_create(int kind, void *function, int language);
int ompi_errhandler_invoke(void *handler, void *object, int kind, int code, const char *message);
#else
int MPII_Comm_set_attr(MPI_Comm comm, int key, void *value, int form);
int MPII_Type_set_attr(MPI_Datatype datatype, int key, void *value, int form);
int MPII_Win_set_attr(MPI_Win win, int key, void *value, int form);
#endif
