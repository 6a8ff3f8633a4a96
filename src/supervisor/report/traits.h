// traits.h: what stays the same about a finding when lines move, or the program is built and run elsewhere.
#pragma once
#include "supervisor/report/model.h"

typedef struct {
  uint64_t name;     // of the function; 0 if any will do
  uint64_t position; // of the file and line, which hold only within one report
  char *code;        // the statement without blanks and comment; NULL if unknown
} Link;

// The user's frames of a stack, innermost first.
typedef struct {
  Link *links;
  size_t count;
  size_t in_region; // how many lie inside the innermost parallel region; 0 if none does
} Chain;

typedef struct {
  const ReportFinding *finding;
  uint64_t title;    // 0 for kinds whose title depends on what the access happened to hit
  uint64_t variable; // the name of the stack variable that an undefined value came from, or 0
  Chain own, origin;
  Chain *parties; // the other sides of a fault between ranks or threads
  size_t party_count;
} Traits;

Traits traits_of(const ReportFinding *finding);
void traits_free(Traits *traits);

// Whether `now` may be the finding that an earlier report holds as `old`.
bool traits_agree(const Traits *old, const Traits *now);
// Equal within one report for findings that are one fault. With `in_region`, as if the stack ended with its region.
uint64_t traits_position(const Traits *traits, bool in_region);
uint64_t traits_fingerprint(const Traits *traits); // equal across reports, and for copies of one statement
