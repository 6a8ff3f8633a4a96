// Prints the ABI name of the MPI that it is linked with, and on a second line that library's path. For the build.
#include "abi.h"
#include <dlfcn.h>

int MPI_Get_library_version(char *version, int *length); // these two are the same in every MPI
int MPI_Get_version(int *major, int *minor);

int main(void) {
  char version[LIBRARY_VERSION_ROOM], name[ABI_NAME_ROOM];
  int length, major, minor;
  Dl_info library;
  if (MPI_Get_library_version(version, &length) || MPI_Get_version(&major, &minor) ||
      !dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_version"), &library))
    return 1;
  abi_name(library.dli_fname, version, major, name);
  return printf("%s\n%s\n", name, library.dli_fname) < 0;
}
