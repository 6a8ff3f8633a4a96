// program.h: finds the program, and tells before the job starts whether ranksan can check it.
#pragma once
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
  const char *path;        // of the file to execute
  const char *interpreter; // of a script, as `env` would find it; NULL otherwise
  bool is_elf;             // it, or the interpreter that it leads to
  const char *mpi_library; // the one that it is linked with, or NULL
} Program;

// The file that running `name` in `directory` (NULL for this one) would execute, or NULL. With `here_too`, the
// directory is searched after PATH, as launchers do.
char *program_find(const char *name, const char *directory, bool here_too);
char *program_find_in(const char *search_path, const char *name, const char *directory); // NULL is this one
// Returns NULL, or a message that says why the program cannot be checked.
char *program_inspect(Program *program, const char *name, const char *directory, bool here_too);

// Likewise, but only for why the loader would not preload the runtime. `*runs` is false if an exec would fail.
char *program_preload_problem(const char *path, bool *runs);
// Likewise for a process that the loader has set up. Without `in_depth`, its symbols are not looked at.
char *running_program_problem(pid_t pid, const char *path, bool in_depth);
bool running_program_has_mpi(pid_t pid);
bool program_is_stripped(const char *path);

char *mpi_library_of(const char *file); // the one that the loader would load with it, or NULL
// "openmpi" or "mpich" for libraries of their binary interfaces, or NULL.
const char *mpi_family(const char *library);
