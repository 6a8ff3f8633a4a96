// model.h: the merged report, as every format sees it. Formats only read it.
// Texts that come from the user (symbols, paths, source, arguments) are raw bytes: each format makes them harmless.
#pragma once
#include "record/record.h"
#include "supervisor/symbols/symbols.h"

typedef struct {
  int first, last;
} RankRun;

// Ascending runs that do not touch.
typedef struct {
  RankRun *runs;
  size_t count;
} RankSet;

enum { JSON_VERSION = 1 };
enum { CALLERS_COMPARED = 4 }; // the user's frame and its nearest callers tell findings apart
enum { CONSEQUENCES_SHOWN = 3 };

// Innermost first, with inlined frames, and without the frames that say nothing about the user's code.
typedef struct {
  SourceFrame *frames;
  size_t count;
  size_t user;       // the index of the frame that users should look at first; 0 if the stack is empty
  const char *quote; // that frame's source line without its indentation; NULL if it is unreadable or misleading
  // The whole statements of that frame and its nearest callers, each on one line; any may be NULL.
  char *statements[CALLERS_COMPARED];
  bool is_wrapped; // that frame is a mere wrapper of the allocator, so its caller says more
  int first_line;  // of the first of those
} Stack;

static inline const SourceFrame *stack_user(const Stack *stack) {
  return stack->count ? &stack->frames[stack->user] : NULL;
}

// Likewise, or the caller of a wrapper.
static inline const SourceFrame *stack_subject(const Stack *stack) {
  return stack->count ? stack_user(stack) + stack->is_wrapped : NULL;
}

typedef struct {
  Label id;
  char *label; // the filled-in sentence
  char *text;  // its {t}
  int rank;    // whose stack it is
  int64_t number;
  Place place;
  Stack stack;
  RankSet also_waiting; // in a deadlock, ranks at the same place that have no entry of their own
} RelatedStack;

typedef struct {
  char *name, *value;
} NamedValue;

// A finding in the user's terms, as far as debug information gives them.
typedef struct {
  char *array, *element; // "t(0:12, 0:9)" and "t(13, 1)"; both or neither are NULL
  bool is_automatic;     // the heap block is an automatic array
  NamedValue *values;    // of the scalars in the statement of the user's frame
  size_t value_count;
} Terms;

typedef struct ReportFinding ReportFinding;
typedef struct {
  ReportFinding **items;
  size_t count;
} FindingList;

// One fault, however many ranks met it however often. The facts are those of the rank `example_rank`.
struct ReportFinding {
  Fault fault;
  FindingKind kind;
  Severity severity;
  bool in_library; // the MPI library's own doing
  bool ends_job;
  LeakKind leak;               // 0 unless it is a memory leak
  char *title, *detail, *hint; // the last two may be empty
  char *message;               // title and detail as one sentence
  RankSet ranks;
  uint64_t count;
  int example_rank, pid;
  uint32_t team_place; // the OpenMP thread number plus one; 0 outside a parallel region
  int64_t numbers[FINDING_NUMBERS];
  char *texts[FINDING_TEXTS];
  Place place;
  char *place_text; // its {place}; empty for PLACE_NONE
  Stack stack;
  Terms terms;
  RelatedStack *related;
  size_t related_count;
  WaitRun *waits; // of the ranks that are `also_waiting`
  size_t wait_count;

  // Later findings with the same cause. Its own ranks and count include theirs, and the first few are related too.
  FindingList consequences;
  ReportFinding *lead; // of a consequence
  uint64_t origin_key; // equal for the uses of one undefined origin; 0 if there is none

  // What knows it in another report. Copies of one statement have one fingerprint, and are numbered.
  uint64_t fingerprint, surroundings; // the latter is a hash of the code above and below
  unsigned copy;
  bool has_statements; // false if it comes from a report that quotes only single lines
};

// Where some ranks were when the job was interrupted.
typedef struct {
  RankSet ranks;
  char *text; // may be empty
  Stack stack;
  uint64_t key; // of the text and the stack
} Position;

typedef struct {
  uint64_t bytes, blocks;
  Stack stack;
} HeapSite;

typedef struct {
  int rank;
  uint64_t peak_bytes;
  HeapSite *sites; // in no order, and without the smallest; only when an HTML report is asked for
  size_t site_count;
  HeapSampleRecord *samples; // in order of time; likewise
  size_t sample_count;
} RankHeap;

// A reason why the check is incomplete.
typedef struct {
  char *why;
  RankSet ranks; // empty if it concerns the whole job
} Gap;

typedef struct {
  Symbols *symbols;
  char **command;        // the program and its arguments, ending in NULL
  char **invocation;     // ranksan's own command line, likewise
  const char *directory; // where ranksan was started
  Level level;
  bool checks_bounds, checks_races, follows_nans;
  int pid, parent_pid;          // of the ranksan that the user started
  int64_t started_ms, ended_ms; // since the epoch
  int ranks;
  bool covers_one_rank; // a per-process log
  int exit_status;      // what ranksan exits with

  ReportFinding **findings; // in the order in which they came
  size_t finding_count;
  size_t errors, warnings; // how many of the findings are of each severity
  const char *baseline;    // the file of --baseline, or NULL
  FindingList known, gone; // its findings that happened again, and the others
  uint64_t left_out;       // findings beyond the report's limit
  uint64_t suppressed;
  uint64_t unlisted_leak_bytes; // lost, but only totalled: --leak-check=summary
  char **suppression_entries;   // for --gen-suppressions
  size_t suppression_entry_count;

  Gap *gaps; // the report is complete exactly when there is none
  size_t gap_count;
  char **remarks; // where array bounds were not checked
  size_t remark_count;
  Position *positions;
  size_t position_count;
  RankHeap *heaps; // in no order
  size_t heap_count;
  uint64_t library_bytes; // the most that the MPI library kept on one rank
} Report;

const char *kind_name(FindingKind kind);
const char *severity_name(Severity severity);

// The related stack that shows what caused the finding, and is to be shown first; NULL if that is its own stack.
const RelatedStack *origin_of(const ReportFinding *finding);
const RelatedStack *related_find(const ReportFinding *finding, Label id); // the first, or NULL

size_t ranks_size(const RankSet *set);
bool ranks_hold(const RankSet *set, int rank);
char *ranks_text(const RankSet *set);       // "rank 2" or "ranks 1-3, 7", shortened when long; the caller frees it
char *report_summary(const Report *report); // "1 error on 3 of 4 ranks. The MPI library kept ..."; likewise
