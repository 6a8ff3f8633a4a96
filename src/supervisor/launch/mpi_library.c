#include "supervisor/launch/mpi_library.h"
#include "supervisor/base/memory.h"
#include "supervisor/base/words.h"
#include "supervisor/launch/child.h"
#include <stdio.h>

enum { SCRIPT_BYTES = 1 << 16, NESTED_SCRIPTS = 3, MOST_PROGRAMS = 200 };

// Python loads MPI with mpi4py's extension, which the interpreter can find without importing it.
static const char *mpi4py_library(const char *python) {
  char *question = "import importlib.util as u; print(end=u.find_spec('mpi4py.MPI').origin)";
  char *extension = output_of((char *[]){(char *)python, "-c", question, NULL});
  const char *library = *extension ? mpi_library_of(extension) : NULL;
  free(extension);
  return library;
}

static const char *loaded_by(const char *executable) {
  return starts_with(lbasename(executable), "python") ? mpi4py_library(executable) : mpi_library_of(executable);
}

typedef struct {
  Map seen; // hashes of paths
  size_t programs_seen;
  const char *python; // the first interpreter that was named
} Search;

static const char *named_in(Search *search, char *text, int depth);

static const char *started_by(Search *search, const char *path, int depth) {
  if (!set_add(search->seen, hash_text(0, path)) || ++search->programs_seen > MOST_PROGRAMS) return NULL;
  if (!search->python && starts_with(lbasename(path), "python")) search->python = xstrdup(path);
  FILE *file = fopen(path, "re");
  char *text = xcalloc(SCRIPT_BYTES, 1);
  bool is_script = file && fread(text, 1, SCRIPT_BYTES - 1, file) && starts_with(text, "#!");
  if (file) fclose(file);
  const char *library = !is_script               ? mpi_library_of(path)
                        : depth < NESTED_SCRIPTS ? named_in(search, text, depth + 1)
                                                 : NULL;
  free(text);
  return library;
}

static const char *named_in(Search *search, char *text, int depth) {
  const char *library = NULL;
  for (const char *word; !library && (word = strtok_r(text, " \t\n\"'`;&|()=,[]!", &text));) {
    char *path = program_find(word, NULL, false);
    if (path) library = started_by(search, path, depth);
    free(path);
  }
  return library;
}

// What the arguments name comes before what a script names, and a program that is linked with MPI before Python.
const char *program_mpi_library(const Program *program, char *const *arguments) {
  const char *library = program->mpi_library ?: loaded_by(program->interpreter ?: program->path);
  Search search = {.seen = map_new(NULL)};
  for (; !library && *arguments; arguments++) {
    char *text = xstrdup(*arguments), *path = program_find(text, NULL, false);
    library = path ? started_by(&search, path, 0) : named_in(&search, text, 0);
    free(path);
    free(text);
  }
  if (!library && program->interpreter) library = started_by(&search, program->path, 0);
  return library || !search.python ? library : mpi4py_library(search.python);
}
