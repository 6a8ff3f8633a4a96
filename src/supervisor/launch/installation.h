// installation.h: ranksan's own files. Callers free the paths.
#pragma once

char *own_executable(void);
char *own_library(const char *name); // in lib/ranksan
// Runs ranksan-add-mpi, which builds it once however many ranks ask, and returns when that is over.
void build_mpi_layer(const char *abi, const char *library);
// What LD_PRELOAD must be for the checked program. It holds for as long as this process lives.
char *preload_list(void);
