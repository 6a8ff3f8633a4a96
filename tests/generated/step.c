// step.c: what a step owns, and what it prints.
#include "script.h"
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void *grow(void *items, int count, size_t size) {
  if (count & (count - 1)) return items; // there is room up to the next power of two
  items = realloc(items, size * (count ? 2 * count : 1));
  if (!items) abort();
  return items;
}

void *step_alloc(Step *step, size_t size) { return *APPEND(step->blocks) = malloc(size ? size : 1); }

MPI_Datatype step_keep_datatype(Step *step, MPI_Datatype datatype) { return *APPEND(step->datatypes) = datatype; }

Comm step_keep_comm(Step *step, MPI_Comm handle) {
  if (handle == MPI_COMM_NULL) return (Comm){.handle = handle};
  return comm_from(*APPEND(step->comms) = handle);
}

void step_use_private_comm(Step *step) {
  MPI_Comm copy;
  MPI_Comm_dup(step->comm.handle, &copy);
  step->comm.handle = *APPEND(step->comms) = copy;
}

void step_release(Step *step) {
  for (int i = step->comms.count; i--;) MPI_Comm_free(&step->comms.items[i]);
  for (int i = 0; i < step->datatypes.count; i++) MPI_Type_free(&step->datatypes.items[i]);
  for (int i = 0; i < step->blocks.count; i++) free(step->blocks.items[i]);
  free(step->comms.items);
  free(step->datatypes.items);
  free(step->blocks.items);
  free(step->expected.items);
  free(step->pending.items);
}

int step_tag(const Step *step, TagUse use, int sender) {
  return ((step->script->thread * MOST_STEPS + step->number) * TAG_USES + use) * MOST_RANKS + sender;
}

static void print(FILE *stream, const Step *step, const char *format, va_list arguments) {
  char text[200];
  vsnprintf(text, sizeof text, format, arguments);
  fprintf(stream, "  rank %d thread %d step %d %s: %s\n", step->script->everyone.me, step->script->thread, step->number,
          step->family, text);
  fflush(stream);
}

void describe(const Step *step, const char *format, ...) {
  if (!options.print || step->comm.me) return;
  va_list arguments;
  va_start(arguments, format);
  print(stdout, step, format, arguments);
  va_end(arguments);
}

void require(const Step *step, bool condition, const char *format, ...) {
  if (condition) return;
  va_list arguments;
  va_start(arguments, format);
  print(stderr, step, format, arguments);
  va_end(arguments);
  MPI_Abort(MPI_COMM_WORLD, 3);
}
