#include "supervisor/job/analyses.h"
#include "supervisor/base/memory.h"
#include "supervisor/protocol/encode.h"
#include "supervisor/suppress/verdict.h"

static void add_and_free(const Analyses *analyses, Entry *entry) {
  analyses->add(analyses->collector, entry);
  free(entry);
}

static void add_gap(void *analyses, const char *why) {
  add_and_free(analyses, entry_of_text(RECORD_INCOMPLETE, why, NO_RANK, 0));
}

// A rank's supervisor does the same for the findings of its program.
static void add_finding(void *context, const Record *record, int rank, int pid) {
  static Suppressions *suppressions;
  const Analyses *analyses = context;
  if (!suppressions) suppressions = suppressions_of(analyses->options);
  char *new_entry = NULL;
  if (record_is_suppressed(suppressions, analyses->options, analyses->symbols, record, &new_entry)) {
    struct {
      Entry header;
      OmittedEntry body;
    } omitted = {{ENTRY_OMITTED, sizeof omitted.body, pid, rank}, {.suppressed = 1}};
    analyses->add(analyses->collector, &omitted.header);
    return;
  }
  add_and_free(analyses, entry_of_finding(record, rank, pid));
  if (new_entry) add_and_free(analyses, entry_of_text(ENTRY_SUPPRESSION, new_entry, rank, pid));
  free(new_entry);
}

bool analyses_take(Analyses *analyses, const Entry *entry) {
  if (entry->type != RECORD_FILE_ACCESSES) return false;
  if (!analyses->file_races) analyses->file_races = file_races_new();
  if (!file_races_add(analyses->file_races, entry)) add_gap(analyses, "a record of accesses to files was damaged");
  return true;
}

void analyses_finish(Analyses *analyses) {
  if (analyses->file_races)
    file_races_search(analyses->file_races, &(FileRaceVisitor){add_finding, add_gap, analyses, analyses->symbols});
}
