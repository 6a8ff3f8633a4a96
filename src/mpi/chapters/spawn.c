#include "mpi/chapters/spawn.h"
#include "mpi/chapters/communicators.h"
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

typedef union {
  CommandAnswer header;
  char bytes[MAX_RECORD];
} Checker;

// Fetches the words that go before `program`. There are none if it cannot be checked.
static void ask_for_checker(Checker *checker, const char *program, MPI_Info info) {
  char question[2 * PATH_MAX] = "";
  size_t directory = strlen(program) + 1;
  int found;
  if (directory > PATH_MAX) return;
  memcpy(question, program, directory);
  if (info != MPI_INFO_NULL) REAL(MPI_Info_get)(info, "wdir", MPI_MAX_INFO_VAL - 1, question + directory, &found);
  rs_ask(RECORD_SPAWN, question, directory + strlen(question + directory) + 1, checker, sizeof *checker);
}

// The checker's options, then the program and its own arguments.
static const char **arguments_behind(const Checker *checker, const char *job_option, const char *program, char **own) {
  enum { OTHER_WORDS = 3 };
  size_t own_count = 0;
  while (own && own[own_count]) own_count++;
  const char **words = rs_private_alloc((checker->header.count + OTHER_WORDS + own_count) * sizeof *words),
             **end = words;
  const char *word = checker->bytes + sizeof checker->header;
  for (uint32_t i = 1; i < checker->header.count; i++) *end++ = word += strlen(word) + 1;
  *end++ = job_option;
  *end++ = "--";
  *end++ = program;
  if (own) memcpy(end, own, own_count * sizeof *own);
  return words;
}

// All workers of one call share an MPI_COMM_WORLD, so either each of them gets a ranksan or none does.
int spawn_workers(Call *call) {
  if (!is_rank(call, (int)arg(call, ARG_root)) || !rs_settings()->follows_children) return call_real(call);
  bool several = has_arg(call, ARG_commands);
  size_t count = several ? (size_t)arg(call, ARG_count) : 1;
  const char *one_program = several ? NULL : arg_pointer(call, ARG_command);
  const char *const *programs = several ? arg_pointer(call, ARG_commands) : &one_program;
  char **one_list = arg_pointer(call, ARG_argv), ***lists = several ? arg_pointer(call, ARG_argv) : &one_list;
  const MPI_Info one_info = ARG_AS(MPI_Info, call, ARG_info),
                 *infos = several ? arg_pointer(call, ARG_info) : &one_info;

  Checker *checker = rs_private_alloc(sizeof *checker);
  bool checked = count > 0;
  for (size_t i = 0; i < count && checked; i++) {
    checker->header.count = 0;
    ask_for_checker(checker, programs[i], infos ? infos[i] : MPI_INFO_NULL);
    checked = checker->header.count;
  }
  uint64_t job;
  if (getrandom(&job, sizeof job, 0) < 0) rs_fail("the system has no source of random numbers");
  char job_option[MAX_TEXT];
  snprintf(job_option, sizeof job_option, "--spawn=%" PRIx64, job);
  const char **commands = rs_private_alloc((count + 1) * sizeof *commands);
  const char ***arguments = rs_private_alloc((count + 1) * sizeof *arguments);
  for (size_t i = 0; i < count && checked; i++) {
    commands[i] = checker->bytes + sizeof checker->header;
    arguments[i] = arguments_behind(checker, job_option, programs[i], lists ? lists[i] : NULL);
  }
  if (checked) {
    set_arg(call, several ? ARG_commands : ARG_command, several ? (Word)commands : (Word)*commands);
    set_arg(call, ARG_argv, several ? (Word)arguments : (Word)*arguments);
  }
  int code = call_real(call);
  static const char why[] = "spawned workers that ran unchecked: their program was not found, or cannot be checked";
  if (!checked && code == MPI_SUCCESS) rs_ask(RECORD_UNCHECKED, why, sizeof why, NULL, 0);
  for (size_t i = 0; i < count; i++) rs_private_free(arguments[i]);
  rs_private_free(arguments);
  rs_private_free(commands);
  rs_private_free(checker);
  return code;
}
