// finding.h: makes one finding of the report from a record, and says which findings are the same fault.
#pragma once
#include "supervisor/options/options.h"
#include "supervisor/protocol/decode.h"
#include "supervisor/report/model.h"

FindingKind kind_of(const FindingRecord *record);
LeakKind leak_of(const FindingRecord *record); // 0 unless it is a memory leak
Severity severity_of(const FindingRecord *record, const Options *options);
static inline bool is_found_at_exit(FindingKind kind) {
  return kind == KIND_MEMORY_LEAK || kind == KIND_MPI_HANDLE_LEAK;
}

static inline bool is_access(FindingKind kind) { return kind == KIND_INVALID_READ || kind == KIND_INVALID_WRITE; }

// Bounds the report. The limit holds for each fault, so that a flood of one cannot hide another.
typedef struct {
  size_t taken[FAULT_COUNT][2]; // by severity
} Quota;
bool quota_take(Quota *quota, const FindingRecord *record, const Options *options);

// Its ranks and count are left empty.
ReportFinding *finding_new(Symbols *symbols, const Options *options, const Record *record, int rank, int pid);
void finding_free(ReportFinding *finding);
void finding_word(Symbols *symbols, ReportFinding *finding); // again, after its numbers changed

// What tells two findings of one fault apart.
typedef enum {
  BY_CALL,        // the line and its nearest callers
  BY_ACCESS,      // likewise, but without line numbers the function: a compiled loop has many instructions
  BY_WHOLE_STACK, // leaks, since the allocating line often lies deep in shared code
  BY_PARTIES,     // the lines of all the ranks involved, whichever of them speaks
} Identity;

Identity identity_of(FindingKind kind);
bool title_counts(FindingKind kind);             // whether findings with different titles are different faults
bool is_party(const RelatedStack *related);      // rather than history, or a consequence
bool calls_differ(const ReportFinding *finding); // its call and the other rank's have different stacks

// Equal for findings that a user would call one fault, whichever rank met it and with whatever numbers.
uint64_t finding_key(const ReportFinding *finding);
// Equal only for records whose findings have equal keys, and needs no symbols.
uint64_t record_key(const Record *record);
