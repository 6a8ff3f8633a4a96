#include "runtime/modules/libraries.h"

// The first row that fits counts, and the last fits any name.
static const KnownLibrary libraries[] = {
    {"libranksan.so", MODULE_RANKSAN, LIBRARY_OTHER},
    {"libranksan-mpi-", MODULE_RANKSAN, LIBRARY_MPI_LAYER},
    {"libc.so.", MODULE_LIBC, LIBRARY_OTHER},
    {"libm.so.", MODULE_LIBC, LIBRARY_MATH},
    {"libmvec.so.", MODULE_LIBC, LIBRARY_VECTOR_MATH},
    {"libpthread.so.", MODULE_LIBC, LIBRARY_OTHER},
    {"libdl.so.", MODULE_LIBC, LIBRARY_OTHER},
    {"librt.so.", MODULE_LIBC, LIBRARY_OTHER},
    {"libresolv.so.", MODULE_LIBC, LIBRARY_OTHER},
    {"libnss_", MODULE_LIBC, LIBRARY_OTHER},
    {"linux-vdso.so.", MODULE_LIBC, LIBRARY_OTHER},
    {"libmpi_mpifh.", MODULE_MPI_BINDING, LIBRARY_OTHER},
    {"libmpi_usempi", MODULE_MPI_BINDING, LIBRARY_OTHER},
    {"libmpi_cxx.", MODULE_MPI_BINDING, LIBRARY_OTHER},
    {"libmpifort", MODULE_MPI_BINDING, LIBRARY_OTHER},
    {"libmpicxx", MODULE_MPI_BINDING, LIBRARY_OTHER},
    {"libmpichfort.", MODULE_MPI_BINDING, LIBRARY_OTHER},
    {"libmpichcxx.", MODULE_MPI_BINDING, LIBRARY_OTHER},
    // Parts of an MPI that compiler wrappers link to the program itself, or that its constructors load.
    {"libopen-pal.", MODULE_MPI, LIBRARY_OTHER},
    {"libopen-rte.", MODULE_MPI, LIBRARY_OTHER},
    {"libpmix.", MODULE_MPI, LIBRARY_OTHER},
    {"libucm", MODULE_MPI, LIBRARY_OTHER},
    {"libucs", MODULE_MPI, LIBRARY_OTHER},
    {"libuct", MODULE_MPI, LIBRARY_OTHER},
    {"libucp.", MODULE_MPI, LIBRARY_OTHER},
    // Whose these are follows from their symbols, or from who needs them.
    {"libmpi", MODULE_PROGRAM, LIBRARY_MPI},
    {"libgomp", MODULE_PROGRAM, LIBRARY_LANGUAGE_RUNTIME},
    {"libomp", MODULE_PROGRAM, LIBRARY_LANGUAGE_RUNTIME},
    {"libiomp", MODULE_PROGRAM, LIBRARY_LANGUAGE_RUNTIME},
    {"libgfortran", MODULE_PROGRAM, LIBRARY_LANGUAGE_RUNTIME},
    {"", MODULE_PROGRAM, LIBRARY_OTHER},
};

const KnownLibrary *library_named(const char *name) {
  const KnownLibrary *library = libraries;
  while (!starts_with(name, library->prefix)) library++;
  return library;
}
