// entry.h: what a rank's supervisor passes on towards the report: records that it accepted, and its own remarks.
#pragma once
#include "record/record.h"
#include "record/status.h"
#include "supervisor/protocol/decode.h"
#include <stdio.h>

// A RecordType is an entry's type too, with the record's body. In entries, a finding's serial is unique for
// the whole supervisor, and a RepeatsRecord holds the increase.
typedef enum {
  ENTRY_JOINED = 0x100, // JoinedEntry; a supervisor's first
  ENTRY_OMITTED,        // OmittedEntry
  ENTRY_SUPPRESSION,    // a text, for --gen-suppressions
  ENTRY_NOTICE,         // a text to print at once
  ENTRY_OUTCOME,        // OutcomeEntry: the supervisor has no more to say
  ENTRY_INNER_JOB,      // InnerJobEntry; the first of a collector that passes on another job's entries
  ENTRY_SYMBOL_PROBLEM, // a text: one of symbols_problems
  ENTRY_SOURCE,         // SourceEntry; in a shared directory, whose entries follow. At first they are number 0's
  ENTRY_SOURCE_ENDED,   // no body: that supervisor is gone
  ENTRY_PROGRAM,        // a text: the checksum of a rank's program, under --schedules
  ENTRY_OUTPUT,         // likewise: bytes of its standard output
  ENTRY_THREAD,         // ThreadEntry: for `ranksan --status`, as are the next two
  ENTRY_GROWTH,         // GrowthEntry
  ENTRY_INSPECTED,      // the round, a uint32_t: the rank's answer is whole
} EntryType;

enum { MOST_OUTPUT_COMPARED = 16 << 20 }; // of each rank

enum { NO_RANK = -1 }; // the ranksan that started the launcher

// The body follows, and then padding up to the next multiple of 8 bytes.
typedef struct {
  uint32_t type, size; // of the body
  int32_t pid, rank;
} Entry;

static inline const char *entry_body(const Entry *entry) { return (const char *)(entry + 1); }
static inline size_t entry_span(size_t body_size) { return sizeof(Entry) + (body_size + 7) / 8 * 8; }

static inline void entry_write(FILE *out, Entry header, const void *body) {
  fwrite(&header, sizeof header, 1, out);
  fwrite(body, 1, header.size, out);
  fwrite(&(uint64_t){0}, 1, entry_span(header.size) - sizeof header - header.size, out);
}

// Steps *offset past the entry that stands there. NULL if the bytes do not hold all of it.
static inline const Entry *entry_next(const char *bytes, size_t size, size_t *offset) {
  if (size - *offset < sizeof(Entry)) return NULL;
  const Entry *entry = (const Entry *)(bytes + *offset);
  if (entry_span(entry->size) > size - *offset) return NULL;
  *offset += entry_span(entry->size);
  return entry;
}

// The body, or NULL unless the entry has that type and a body that fits it.
#define ENTRY_AS(entry, wanted, Body) \
  ((entry)->type == (wanted) && (entry)->size == sizeof(Body) ? (const Body *)entry_body(entry) : NULL)
static inline const char *entry_text(const Entry *entry, uint32_t wanted) {
  return entry->type == wanted && entry->size && !entry_body(entry)[entry->size - 1] ? entry_body(entry) : NULL;
}

typedef struct {
  int32_t ranks; // 0 if unknown
} JoinedEntry;

typedef struct {
  uint32_t spawned; // its ranks talk to this job's, so the two end together
} InnerJobEntry;

typedef struct {
  uint32_t number; // a journal's sources are numbered in the order in which they first appear
} SourceEntry;

typedef struct {
  uint64_t suppressed, left_out;
} OmittedEntry;

typedef struct {
  uint32_t round;
  enum { THREAD_RUNNING, THREAD_ASLEEP, THREAD_STOPPED } activity;
  StatusCall call;
  RawStack stack; // empty if it did not answer
} ThreadEntry;

typedef struct {
  uint32_t round;
  Growth growth;
  RawStack stack;
} GrowthEntry;

typedef enum {
  ENDED_BY_EXIT,
  ENDED_BY_ABORT,    // MPI_Abort
  ENDED_BY_FAULT,    // a deadlock, a fatal MPI error, or --on-error=exit
  ENDED_BY_SIGNAL,   // a crash, or killed
  ENDED_INTERRUPTED, // by a signal that was meant for the whole job
  ENDED_IN_FAILURE,  // ranksan could not do its job
  ENDED_STOPPED,     // by ranksan, since the job had ended elsewhere
  ENDING_COUNT
} Ending;

typedef struct {
  uint32_t ending;
  int32_t status;   // the program's own, as a shell gives it; 0 if ranksan ended the program
  uint32_t strands; // other ranks may wait for this one for ever, so the job must end
} OutcomeEntry;
