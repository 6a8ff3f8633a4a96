// abi.h: the name of an MPI's binary interface, which the build and the stubs must derive alike.
#pragma once
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { ABI_NAME_ROOM = 48, LIBRARY_VERSION_ROOM = 32768 }; // MPICH's MPI_MAX_LIBRARY_VERSION_STRING is 8192

// The product and its major version: "Open MPI v4.1.4, ..." gives "openmpi4".
static inline void product_name(const char *version, char name[ABI_NAME_ROOM]) {
  size_t length = 0;
  for (const char *at = version; *at && length + 1 < ABI_NAME_ROOM; at++) {
    int next_is_digit = at[1] >= '0' && at[1] <= '9', lower = *at | ('a' - 'A');
    if (*at >= '0' && *at <= '9') {
      name[length++] = *at;
      if (!next_is_digit) break;
    } else if (strncasecmp(at, "version", sizeof "version" - 1) == 0) {
      at += sizeof "version" - 2;
    } else if (lower >= 'a' && lower <= 'z' && !(lower == 'v' && next_is_digit)) {
      name[length++] = (char)lower;
    }
  }
  name[length] = '\0';
}

// From the library's path, its MPI_Get_library_version and the major version of the standard that it implements.
// MPICH and the products that are derived from it keep one binary interface, to which each standard only adds.
static inline void abi_name(const char *path, const char *version, int standard, char name[ABI_NAME_ROOM]) {
  if (strstr(strrchr(path, '/') ?: path, "libmpi_abi.")) snprintf(name, ABI_NAME_ROOM, "abi1");
  else if (strstr(version, "MPICH") || strstr(version, "MVAPICH") || strstr(version, "Intel(R) MPI"))
    snprintf(name, ABI_NAME_ROOM, "mpich%d", standard);
  else product_name(version, name);
}
