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

// ---- Findings of the supervisor's own ----

bool analyses_suppress(const Analyses *analyses, const Record *record, int rank, int pid) {
  static Suppressions *suppressions;
  if (!suppressions) suppressions = suppressions_of(analyses->options);
  char *new_entry = NULL;
  bool is_suppressed = record_is_suppressed(suppressions, analyses->options, analyses->symbols, record, &new_entry);
  struct {
    Entry header;
    OmittedEntry body;
  } omitted = {{ENTRY_OMITTED, sizeof omitted.body, pid, rank}, {.suppressed = 1}};
  if (is_suppressed) analyses->add(analyses->collector, &omitted.header);
  if (new_entry) add_and_free(analyses, entry_of_text(ENTRY_SUPPRESSION, new_entry, rank, pid));
  free(new_entry);
  return is_suppressed;
}

void analyses_add_finding(const Analyses *analyses, const Record *record, int rank, int pid) {
  add_and_free(analyses, entry_of_finding(record, rank, pid));
}

static void add_file_race(void *analyses, const Record *record, int rank, int pid) {
  if (!analyses_suppress(analyses, record, rank, pid)) analyses_add_finding(analyses, record, rank, pid);
}

// ---- One run of --schedules ----

static const Entry *cite_schedule(const Analyses *analyses, const Entry *entry) {
  static Entry *citing;
  Record record;
  if (!record_decode(&record, entry->type, entry_body(entry), entry->size)) return entry;
  record.finding.related += record.finding.related < FINDING_RELATED;
  record.related[record.finding.related - 1] =
      (RawRelated){.facts = {.label = LABEL_SCHEDULE, .rank = OWN_RANK}, .text = analyses->options->replay};
  free(citing);
  return citing = entry_of_finding(&record, entry->rank, entry->pid);
}

// Gaps go only into the trace, since they do not count if the schedule turns out to be impossible.
static const Entry *trace_entry(Analyses *analyses, const Entry *entry) {
  if (!analyses->trace) analyses->trace = fopen(analyses->options->trace, "ae");
  if (!analyses->trace) return add_gap(analyses, "the trace of a run under --schedules cannot be written"), entry;
  fwrite(entry, 1, entry_span(entry->size), analyses->trace);
  analyses->has_choices |= entry->type == RECORD_CHOICE;
  if (entry->type == RECORD_FINDING && analyses->has_choices) return cite_schedule(analyses, entry);
  bool is_only_traced = entry->type == RECORD_CHOICE || entry->type == ENTRY_OUTPUT ||
                        entry->type == RECORD_INCOMPLETE || entry->type == RECORD_FAILURE;
  return is_only_traced ? NULL : entry;
}

// ---- For the collector ----

const Entry *analyses_take(Analyses *analyses, const Entry *entry) {
  if (entry->type != RECORD_FILE_ACCESSES) return analyses->options->trace ? trace_entry(analyses, entry) : entry;
  if (!analyses->file_races) analyses->file_races = file_races_new();
  if (!file_races_add(analyses->file_races, entry)) add_gap(analyses, "a record of accesses to files was damaged");
  return NULL;
}

void analyses_finish(Analyses *analyses) {
  if (analyses->trace && fflush(analyses->trace))
    add_gap(analyses, "the trace of a run under --schedules is cut short");
  if (analyses->file_races)
    file_races_search(analyses->file_races, &(FileRaceVisitor){add_file_race, add_gap, analyses, analyses->symbols});
}
