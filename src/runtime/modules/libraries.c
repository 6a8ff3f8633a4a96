#include "runtime/modules/libraries.h"
#include "runtime/modules/elf_image.h"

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
    // Device runtimes, and their vendors' own libraries.
    {"libcuda.so", MODULE_MPI, LIBRARY_CUDA},
    {"libamdhip64.", MODULE_MPI, LIBRARY_HIP},
    {"libhsa-runtime64.", MODULE_MPI, LIBRARY_HSA},
    {"libOpenCL.", MODULE_MPI, LIBRARY_OPENCL},
    {"libcudart.", MODULE_MPI, LIBRARY_OTHER},
    {"libnvidia-", MODULE_MPI, LIBRARY_OTHER},
    {"libnvrtc", MODULE_MPI, LIBRARY_OTHER},
    {"libnvJitLink.", MODULE_MPI, LIBRARY_OTHER},
    {"libcublas", MODULE_MPI, LIBRARY_OTHER},
    {"libcufft.", MODULE_MPI, LIBRARY_OTHER},
    {"libcurand.", MODULE_MPI, LIBRARY_OTHER},
    {"libcusolver", MODULE_MPI, LIBRARY_OTHER},
    {"libcusparse", MODULE_MPI, LIBRARY_OTHER},
    {"libcudnn", MODULE_MPI, LIBRARY_OTHER},
    {"libcutensor", MODULE_MPI, LIBRARY_OTHER},
    {"libnccl.", MODULE_MPI, LIBRARY_OTHER},
    {"libamd_comgr.", MODULE_MPI, LIBRARY_OTHER},
    {"libhiprtc", MODULE_MPI, LIBRARY_OTHER},
    {"librocblas.", MODULE_MPI, LIBRARY_OTHER},
    {"librocfft.", MODULE_MPI, LIBRARY_OTHER},
    {"librocrand.", MODULE_MPI, LIBRARY_OTHER},
    {"librocsolver.", MODULE_MPI, LIBRARY_OTHER},
    {"librocsparse.", MODULE_MPI, LIBRARY_OTHER},
    {"librccl.", MODULE_MPI, LIBRARY_OTHER},
    // Whose these are follows from their symbols, or from who needs them.
    {"libmpi", MODULE_PROGRAM, LIBRARY_MPI},
    {"", MODULE_PROGRAM, LIBRARY_OTHER},
};

const KnownLibrary *library_named(const char *name) {
  const KnownLibrary *library = libraries;
  while (!starts_with(name, library->prefix)) library++;
  return library;
}

// Whoever wrote it, and whatever it is called, a library that serves an interface defines these.
static const struct {
  const char *symbol;
  LibraryKind kind;
} interfaces[] = {
    {"GOMP_barrier", LIBRARY_LANGUAGE_RUNTIME},
    {"__kmpc_barrier", LIBRARY_LANGUAGE_RUNTIME},
    {"_gfortran_st_write", LIBRARY_LANGUAGE_RUNTIME},
    {"_FortranAioEndIoStatement", LIBRARY_LANGUAGE_RUNTIME},
    {"for_write_seq_lis", LIBRARY_LANGUAGE_RUNTIME},
    {"JNI_CreateJavaVM", LIBRARY_VIRTUAL_MACHINE},
    {"JLI_Launch", LIBRARY_VIRTUAL_MACHINE},
    {"jl_repl_entrypoint", LIBRARY_VIRTUAL_MACHINE},
    {"scm_boot_guile", LIBRARY_VIRTUAL_MACHINE},
    {"perl_run", LIBRARY_VIRTUAL_MACHINE},
    {"malloc", LIBRARY_ALLOCATOR},
    {"GC_push_all_eager", LIBRARY_COLLECTOR},
};

LibraryKind library_kind_by_symbols(const struct link_map *map) {
  for (size_t i = 0; i < COUNT_OF(interfaces); i++)
    if (image_defines(map, interfaces[i].symbol)) return interfaces[i].kind;
  return LIBRARY_OTHER;
}

bool is_reserved_for_runtime(const char *symbol) {
  static const char *const prefixes[] = {"GOMP_", "GOACC_", "omp_", "__kmp", "_gfortran", "_Fortran", "for_", "Perl_"};
  for (size_t i = 0; i < COUNT_OF(prefixes); i++)
    if (starts_with(symbol, prefixes[i])) return true;
  return false;
}
