#include "supervisor/launch/launcher.h"
#include "supervisor/base/memory.h"
#include "supervisor/base/system.h"
#include "supervisor/launch/mpi_library.h"
#include "supervisor/launch/mpiexec.h"

// Options are written with one dash here. A value that is missing from these lists does harm only if it is also the
// name of a program, since the first word that can be executed is taken for the program.
typedef struct {
  const char *launchers;
  const char *one_value, *two_values;
  const char *directory, *hosts, *command_file;
} Syntax;

static const Syntax syntaxes[] = {
    {"srun",
     .one_value = "-[AbBcCdDeFGiJLmMnNopqrStTwx] -account -begin -chdir -clusters -comment -constraint -cpu-bind "
                  "-cpus-per-task -dependency -distribution -epilog -error -exclude -export -gres -input -job-name "
                  "-licenses -mem -mpi -nodelist -nodes -ntasks -ntasks-per-* -output -partition -prolog -qos "
                  "-reservation -task-epilog -task-prolog -time -wckey",
     .two_values = "", .directory = "-D -chdir", .hosts = "*", .command_file = "-multi-prog"},
    {"mpiexec mpiexec.* mpiexec_mpt mpirun mpirun.* mpirun_rsh orterun prterun oshrun aprun jsrun",
     .one_value = "-[cfHnNx] -np -am -bind-to -bootstrap -bootstrap-exec -cpu-bind -cpu-list -cpu-set -debugger "
                  "-default-hostfile "
                  "-demux -depth -mem-bind -errfile-pattern -envlist -genvlist -host -hostfile -hosts -iface "
                  "-launch-agent -launcher "
                  "-launcher-exec -localhost -machine -machinefile -map-by -membind -npernode -npersocket "
                  "-outfile-pattern -output -output-filename -path -ppn -prefix -preload-files -prepend-pattern "
                  "-rank-by -rankfile -report-pid -report-uri -rf -rmk -stdin -timeout -tmpdir -tune -wd -wdir",
     .two_values = "-mca -gmca -omca -pmixmca -gpmixmca -prtemca -env -genv", .directory = "-wd -wdir",
     .hosts = "-[fH] -host -hosts -*hostfile -machine -machinefile -rankfile -rf", .command_file = "-app -configfile"},
};

static const Syntax *syntax_of(const char *launcher) {
  for (size_t i = 0; i < COUNT_OF(syntaxes); i++)
    if (matches_any(lbasename(launcher), syntaxes[i].launchers)) return &syntaxes[i];
  return NULL;
}

bool is_launcher(const char *name) { return syntax_of(name); }

// Reads the launcher's option at `words`, and returns how many words it takes.
static size_t read_option(LauncherCommand *command, const Syntax *syntax, char **words, const char **directory) {
  const char *word = words[0] + starts_with(words[0], "--"), *value = strchr(word, '=');
  char *name = xstrndup(word, strcspn(word, "="));
  size_t length = 1;
  if (matches_any(name, syntax->command_file) && !command->problem)
    command->problem = xasprintf(
        "cannot reach the programs that %s names; put ranksan in front of each of them in that file", words[0]);
  if (!value && words[1] && matches_any(name, syntax->one_value)) length = 2;
  if (!value && words[1] && matches_any(name, syntax->two_values)) length = words[2] && !strchr(words[1], '=') ? 3 : 2;
  if (matches_any(name, syntax->directory)) *directory = value ? value + 1 : words[1];
  command->many_nodes |= matches_any(name, syntax->hosts);
  free(name);
  return length;
}

static void add_program(LauncherCommand *command, size_t index, const char *directory) {
  Program program;
  if (!command->problem) command->problem = program_inspect(&program, command->words.items[index], directory, true);
  APPEND(command->programs, command->program_count, index);
}

static bool ends_part(const char *word) { return !word || !strcmp(word, ":"); }

// Finds the program in the part of the command that begins at `at`; colons divide the parts of an MPMD command.
static void find_program(LauncherCommand *command, const Syntax *syntax, size_t at) {
  char **words = command->words.items;
  const char *directory = NULL;
  size_t passed_over = 0;
  for (bool after_flag = false; !ends_part(words[at]);) {
    if (*words[at] == '-') {
      size_t length = read_option(command, syntax, words + at, &directory);
      after_flag = length == 1 && !strchr(words[at], '=') && strcmp(words[at], "--");
      at += length;
    } else if (after_flag && !program_find(words[at], directory, true)) { // it may be an unknown option's value
      passed_over = at++;
      after_flag = false;
    } else {
      add_program(command, passed_over && !program_find(words[at], directory, true) ? passed_over : at, directory);
      return;
    }
  }
  command->starts_nothing = !command->problem && !command->program_count;
  if (passed_over) add_program(command, passed_over, directory);
  else if (!command->problem) command->problem = xasprintf("the command of %s names no program to check", words[0]);
}

static void add_chosen_launcher(LauncherCommand *command, const Options *options) {
  Program program;
  const char *problem = program_inspect(&program, options->command[0], NULL, true);
  if (problem) refuse("%s", problem);
  if (options->launcher) words_add_all(&command->words, buildargv(options->launcher));
  else mpiexec_add_command(&command->words, program_mpi_library(&program, options->command + 1));
  if (!command->words.count) refuse("--launcher names no command");
  if (options->ranks) words_add_all(&command->words, (char *[]){"-n", xasprintf("%d", options->ranks), NULL});
}

static bool has_many_allocated_nodes(void) {
  int nodes;
  return parse_number(getenv("SLURM_JOB_NUM_NODES"), 2, INT32_MAX, &nodes) || getenv("PBS_NODEFILE") ||
         getenv("LSB_MCPU_HOSTS") || getenv("PE_HOSTFILE") || getenv("HYDRA_HOST_FILE") ||
         getenv("I_MPI_HYDRA_HOST_FILE") || getenv("FLUX_URI");
}

LauncherCommand launcher_command(const Options *options) {
  LauncherCommand command = {.many_nodes = has_many_allocated_nodes()};
  command.many_nodes |= options->run_dir && (options->launcher || !options->ranks); // why else would it be named
  bool chosen = options->ranks || options->launcher;
  if (chosen && is_launcher(options->command[0]))
    refuse("%s starts the ranks itself, so leave out ranksan's -n and --launcher", options->command[0]);
  if (chosen) add_chosen_launcher(&command, options);
  size_t first = command.words.count;
  words_add_all(&command.words, options->command);

  char **words = command.words.items;
  if (!program_find(words[0], NULL, false)) refuse("cannot find the launcher %s", words[0]);
  const Syntax *syntax = syntax_of(words[0]);
  const char *unused;
  if (!chosen) find_program(&command, syntax, 1);
  else APPEND(command.programs, command.program_count, first);
  for (size_t at = 1; syntax && at < first; at++)
    if (*words[at] == '-') read_option(&command, syntax, words + at, &unused);
  if (command.problem) return command;
  for (size_t at = command.programs[0]; syntax && words[at]; at++)
    if (ends_part(words[at])) find_program(&command, syntax, at + 1);
  return command;
}

char **launcher_arguments(const LauncherCommand *command, const Words *checker) {
  Words arguments = {0};
  for (size_t at = 0, program = 0; at < command->words.count; at++) {
    if (program < command->program_count && command->programs[program] == at) {
      words_add_all(&arguments, checker->items);
      program++;
    }
    words_add(&arguments, command->words.items[at]);
  }
  return arguments.items;
}
