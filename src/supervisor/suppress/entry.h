// entry.h: a suppression as it was read.
#pragma once
#include "supervisor/base/memory.h"
#include "supervisor/report/model.h"
#include "supervisor/suppress/memcheck_class.h"
#include "supervisor/suppress/suppress.h"

typedef enum { STEP_FUNCTION, STEP_OBJECT, STEP_SOURCE, STEP_ANY_FRAMES } StepKind;

// One line of an entry's stack.
typedef struct {
  StepKind kind;
  char *pattern;
  int line; // of a STEP_SOURCE; 0 for any
} Step;

typedef struct {
  char *name;
  uint64_t kinds;      // a bit for each FindingKind that it names under "Ranksan:"
  MemcheckClass class; // what it names under "Memcheck:"
  int size;            // of Addr4 and its kin
  char *routine;       // of Param: the "write" of "write(buf)"; arguments go by other names here
  unsigned leaks;      // LeakKind bits
  Step *steps;
  size_t step_count;
} Suppression;

struct Suppressions {
  Suppression *entries;
  size_t count;
  Map index; // NULL while it is empty
};

void index_add(Suppressions *set, size_t number);
// The number of the first entry that passes the test, among those that may match some of the names; else set->count.
typedef bool EntryTest(const Suppression *entry, const void *context);
size_t index_first_match(const Suppressions *set, const Words *names, EntryTest *test, const void *context);

// Valgrind's patterns: * and ? are special, and nothing else is.
bool pattern_matches(const char *pattern, const char *text);

extern const char *const leak_kind_names[4]; // by bit of LeakKind
