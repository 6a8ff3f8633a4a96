// mpi_library.h: which MPI a command will use, so that -n can pick its launcher.
#pragma once
#include "supervisor/launch/program.h"

// The path of the MPI library, as far as can be told; NULL if none. A wrapper's `arguments`, or a script's text, may
// name the real program.
const char *program_mpi_library(const Program *program, char *const *arguments);
