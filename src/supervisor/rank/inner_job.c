#include "supervisor/rank/inner_job.h"
#include "supervisor/launch/installation.h"
#include "supervisor/launch/program.h"
#include <inttypes.h>

static void add_word(CommandAnswer *command, size_t *size, const char *word) {
  size_t length = strlen(word) + 1;
  if (*size + length <= MAX_RECORD) memcpy((char *)command + *size, word, length);
  *size += length;
  command->count++;
}

// `last` is the word that follows ranksan's options, or NULL.
static size_t write_command(const Options *options, const char *run_dir, const char *last, CommandAnswer *command) {
  char *own[] = {own_executable(), concat("--within=", run_dir, NULL),
                 xasprintf("--outer-start=%" PRId64, options->start_ms)};
  size_t size = sizeof *command;
  for (size_t i = 0; i < COUNT_OF(own); i++) {
    add_word(command, &size, own[i]);
    free(own[i]);
  }
  for (size_t i = 0; i < options->for_ranks.count; i++) add_word(command, &size, options->for_ranks.items[i]);
  if (last) {
    add_word(command, &size, "--");
    add_word(command, &size, last);
  }
  if (size <= MAX_RECORD) return size;
  command->count = 0;
  return sizeof *command;
}

size_t inner_job_front(const Options *options, const char *run_dir, const Process *process, void *answer) {
  CommandAnswer *command = answer;
  *command = (CommandAnswer){0};
  if (process->image.role != PROCESS_FRONT) return sizeof *command;
  return write_command(options, run_dir, process->launcher, command);
}

// A program that is not found is left to the library, which has its own way to say so.
size_t inner_job_workers(const Options *options, const char *run_dir, const Process *process, const Record *spawn,
                         void *answer) {
  CommandAnswer *command = answer;
  *command = (CommandAnswer){0};
  const char *name = spawn->texts[0], *given = spawn->texts[1];
  char *directory = *given == '/' ? xstrdup(given) : xasprintf("/proc/%d/cwd/%s", process->pid, given);
  Program program;
  char *problem = program_inspect(&program, name, directory, true);
  size_t size = problem ? sizeof *command : write_command(options, run_dir, NULL, command);
  free(problem);
  free(directory);
  return size;
}
