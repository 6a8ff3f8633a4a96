// launcher.h: the command that starts the ranks, with a ranksan in front of each program.
#pragma once
#include "supervisor/options/options.h"

typedef struct {
  Words words;      // the launcher's own command line
  size_t *programs; // where in it each program's name stands
  size_t program_count;
  bool many_nodes;     // perhaps
  char *problem;       // why the job cannot be checked, or NULL
  bool starts_nothing; // as with --version
} LauncherCommand;

bool is_launcher(const char *name);
// From -n and --launcher, or from the launcher's command that follows the options. Inspects each program.
LauncherCommand launcher_command(const Options *options);
// `checker` goes in front of each program.
char **launcher_arguments(const LauncherCommand *command, const Words *checker);
