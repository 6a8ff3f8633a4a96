#include "supervisor/report/merge.h"
#include "supervisor/base/system.h"
#include "supervisor/report/baseline.h"
#include "supervisor/report/causes.h"
#include "supervisor/report/ranks.h"
#include "supervisor/report/stack.h"
#include <unistd.h>

enum { MAX_GAPS = 32, MAX_POSITIONS = 1000 };
enum { LEAK_BYTES, LEAK_BLOCKS, LEAK_INDIRECT_BYTES, LEAK_DIRECT_BYTES, LEAK_SUMS }; // a leak's numbers

Merger *merger_new(const Options *options, Symbols *symbols) {
  Merger *merger = XCNEW(Merger);
  merger->options = options;
  merger->by_record = map_new(NULL);
  merger->by_finding = map_new(NULL);
  merger->by_cause = map_new(NULL);
  merger->by_serial = map_new(NULL);
  merger->heap_numbers = map_new(NULL);
  merger->site_numbers = map_new(NULL);
  merger->texts_seen = map_new(NULL);
  merger->report = (Report){.symbols = symbols,
                            .command = options->command,
                            .invocation = options->invocation,
                            .directory = getpwd() ?: "/",
                            .level = options->level,
                            .checks_bounds = options->bounds,
                            .checks_races = options->data_races,
                            .baseline = options->baseline,
                            .follows_nans = options->float_errors,
                            .pid = getpid(),
                            .parent_pid = getppid(),
                            .started_ms = epoch_ms(),
                            .ended_ms = epoch_ms(),
                            .ranks = 1};
  return merger;
}

void merger_add_gap(Merger *merger, const char *why, int rank) {
  Report *report = &merger->report;
  size_t i = 0;
  while (i < report->gap_count && strcmp(report->gaps[i].why, why)) i++;
  if (i >= MAX_GAPS) i = MAX_GAPS, why = "more reasons are left out";
  if (i == report->gap_count) APPEND(report->gaps, report->gap_count, (Gap){.why = xstrdup(why)});
  if (rank != NO_RANK) ranks_add(&report->gaps[i].ranks, rank);
}

void merger_add_remark(Merger *merger, const char *text) {
  Report *report = &merger->report;
  if (report->remark_count > MAX_GAPS || !set_add(merger->texts_seen, hash_text(RECORD_REMARK, text))) return;
  if (report->remark_count == MAX_GAPS) text = "more remarks are left out";
  APPEND(report->remarks, report->remark_count, xstrdup(text));
}

void merger_add_failure(Merger *merger, const char *why, int rank) {
  merger_add_gap(merger, why, rank);
  if (!merger->failure) merger->failure = xstrdup(why);
}

static size_t *tally_for(Report *report, const ReportFinding *finding) {
  return finding->severity == SEVERITY_ERROR ? &report->errors : &report->warnings;
}

static void list_finding(Merger *merger, ReportFinding *finding) {
  Report *report = &merger->report;
  FindingList findings = {report->findings, report->finding_count};
  causes_add(merger->by_cause, &findings, report->symbols, finding);
  report->findings = findings.items, report->finding_count = findings.count;
  if (!finding->lead) ++*tally_for(report, finding);
  if (finding->consequences.count) --*tally_for(report, finding->consequences.items[0]); // whose place it took
}

// The report's finding for this record, which is added if it is new. NULL if the report has no room for it.
static ReportFinding *finding_for(Merger *merger, const Record *record, const Entry *entry) {
  uint64_t quick_key = record_key(record);
  ReportFinding *finding = map_get(merger->by_record, quick_key);
  if (finding) return finding;

  Report *report = &merger->report;
  ReportFinding *fresh = finding_new(report->symbols, merger->options, record, entry->rank, entry->pid);
  uint64_t key = finding_key(fresh);
  finding = map_get(merger->by_finding, key);
  if (!finding && quota_take(&merger->quota, &record->finding, merger->options)) {
    finding = fresh;
    map_put(merger->by_finding, key, finding);
    Baseline *baseline = baseline_open(report->baseline);
    if (baseline && baseline_may_know(baseline, finding)) APPEND(merger->held.items, merger->held.count, finding);
    else list_finding(merger, finding);
  } else {
    finding_free(fresh);
  }
  if (finding) map_put(merger->by_record, quick_key, finding);
  return finding;
}

// In a fault between ranks, one may speak for all.
static RankSet ranks_involved(const ReportFinding *finding, const Record *record, int rank) {
  RankSet ranks = {0};
  ranks_add(&ranks, rank);
  FindingKind kind = finding->kind;
  int64_t maker = record->finding.numbers[0];
  bool names_maker =
      kind == KIND_INVALID_FLOAT || kind == KIND_MPI_RMA_RACE || record->finding.fault == FAULT_RACE_IN_SHARED_WINDOW;
  if (names_maker && maker >= 0 && maker < MAX_RANKS) ranks_add(&ranks, (int)maker);
  if (kind != KIND_MPI_DEADLOCK && kind != KIND_MPI_COLLECTIVE_MISMATCH && kind != KIND_MPI_RMA_RACE &&
      kind != KIND_FILE_RACE && kind != KIND_DATA_RACE)
    return ranks;
  for (size_t i = 0; i < record->finding.related; i++)
    if (record->related[i].facts.rank != OWN_RANK) ranks_add(&ranks, record->related[i].facts.rank);
  for (const WaitRun *run = record->waits; run < record->waits + record->finding.waits; run++)
    ranks_add_all(&ranks, &(RankSet){&(RankRun){run->first, run->last}, 1});
  return ranks;
}

// One line can allocate through several instructions, and then its process sends several records.
static void add_to_leak(Merger *merger, ReportFinding *leak, const FindingRecord *more) {
  for (int i = 0; i < LEAK_SUMS; i++) __builtin_add_overflow(leak->numbers[i], more->numbers[i], &leak->numbers[i]);
  if (more->numbers[LEAK_INDIRECT_BYTES]) leak->fault = more->fault; // whose words mention them
  finding_word(merger->report.symbols, leak);
}

static ReportFinding *add_finding(Merger *merger, const Record *record, const Entry *entry) {
  const FindingRecord *facts = &record->finding;
  if (leak_of(facts) && merger->options->leak_check == LEAKS_SUMMARY) {
    if (leak_of(facts) == LEAK_DEFINITE && !(facts->flags & FINDING_IN_LIBRARY)) // the library has its own total
      merger->report.unlisted_leak_bytes += facts->numbers[LEAK_BYTES];
    return NULL;
  }
  ReportFinding *finding = finding_for(merger, record, entry);
  if (!finding) {
    merger->report.left_out++;
    return NULL;
  }
  if (finding->leak && finding->count && finding->pid == entry->pid && finding->example_rank == entry->rank)
    add_to_leak(merger, finding, facts);
  RankSet ranks = ranks_involved(finding, record, entry->rank);
  finding_count_more(finding, &ranks, facts->count ?: 1);
  free(ranks.runs);
  return finding;
}

static int by_lowest_rank(const void *a, const void *b) {
  return ((const Position *)a)->ranks.runs->first - ((const Position *)b)->ranks.runs->first;
}

static void add_position(Report *report, const Record *record, int rank) {
  Stack stack = stack_for_user(report->symbols, &record->stack, false);
  uint64_t key = hash_text(stack_key(&stack, SIZE_MAX, false), record->texts[0]);
  size_t i = 0;
  while (i < report->position_count && report->positions[i].key != key) i++;
  if (i < report->position_count || i == MAX_POSITIONS) stack_free(&stack);
  else
    APPEND(report->positions, report->position_count,
           (Position){.key = key, .text = xstrdup(record->texts[0]), .stack = stack});
  if (i == MAX_POSITIONS) return;
  ranks_add(&report->positions[i].ranks, rank);
  qsort(report->positions, report->position_count, sizeof(Position), by_lowest_rank);
}

static RankHeap *heap_of(Merger *merger, int rank) {
  Report *report = &merger->report;
  size_t number = (size_t)map_get(merger->heap_numbers, rank);
  if (!number) {
    APPEND(report->heaps, report->heap_count, (RankHeap){.rank = rank});
    number = report->heap_count;
    map_put(merger->heap_numbers, rank, (void *)number);
  }
  return &report->heaps[number - 1];
}

// Allocations on one line of the user's are one site, which keeps only the callers that they share.
static void add_heap_site(Merger *merger, const Record *record, int rank) {
  RankHeap *heap = heap_of(merger, rank);
  Stack stack = stack_for_user(merger->report.symbols, &record->stack, false);
  uint64_t key = (uint64_t)rank << 40 | stack_key(&stack, 1, false) >> 24; // no two ranks share one
  size_t number = (size_t)map_get(merger->site_numbers, key);
  if (!number) {
    APPEND(heap->sites, heap->site_count, (HeapSite){record->heap_site.bytes, record->heap_site.blocks, stack});
    map_put(merger->site_numbers, key, (void *)heap->site_count);
    return;
  }
  HeapSite *site = &heap->sites[number - 1];
  site->bytes += record->heap_site.bytes;
  site->blocks += record->heap_site.blocks;
  for (size_t depth; (depth = site->stack.count - site->stack.user) > 1; site->stack.count--)
    if (stack_key(&site->stack, depth, false) == stack_key(&stack, depth, false)) break;
  stack_free(&stack);
}

static void add_totals(Merger *merger, const TotalsRecord *totals, int rank) {
  RankHeap *heap = heap_of(merger, rank);
  if (totals->peak_bytes > heap->peak_bytes) heap->peak_bytes = totals->peak_bytes;
  if (totals->library_bytes > merger->report.library_bytes) merger->report.library_bytes = totals->library_bytes;
}

static void add_record(Merger *merger, uint32_t source, const Record *record, const Entry *entry) {
  Report *report = &merger->report;
  switch (record->type) {
  case RECORD_MODULE:
    symbols_add_module(report->symbols, record->module.key, record->texts[0], record->module.role);
    break;
  case RECORD_RANK:
    if (record->rank.ranks > report->ranks) report->ranks = record->rank.ranks;
    break;
  case RECORD_FINDING:
    map_put(merger->by_serial, (uint64_t)source << 32 | record->finding.serial, add_finding(merger, record, entry));
    break;
  case RECORD_REPEATS: {
    ReportFinding *finding = map_get(merger->by_serial, (uint64_t)source << 32 | record->repeats.serial);
    if (finding) finding_count_more(finding, &(RankSet){0}, record->repeats.count);
    break;
  }
  case RECORD_INCOMPLETE: merger_add_gap(merger, record->texts[0], entry->rank); break;
  case RECORD_FAILURE: merger_add_failure(merger, record->texts[0], entry->rank); break;
  case RECORD_REMARK: merger_add_remark(merger, record->texts[0]); break;
  case RECORD_POSITION: add_position(report, record, entry->rank); break;
  case RECORD_HEAP_SITE: add_heap_site(merger, record, entry->rank); break;
  case RECORD_HEAP_SAMPLE: {
    RankHeap *heap = heap_of(merger, entry->rank);
    APPEND(heap->samples, heap->sample_count, record->heap_sample);
    break;
  }
  case RECORD_TOTALS: add_totals(merger, &record->totals, entry->rank); break;
  default: break;
  }
}

static void add_suppression_entry(Merger *merger, const char *text) {
  Report *report = &merger->report;
  if (set_add(merger->texts_seen, hash_text(0, text)))
    APPEND(report->suppression_entries, report->suppression_entry_count, xstrdup(text));
}

void merger_add(Merger *merger, uint32_t source, const Entry *entry) {
  Report *report = &merger->report;
  const JoinedEntry *joined;
  const OmittedEntry *omitted;
  Record record;
  if (entry->type < ENTRY_JOINED) {
    bool needs_rank = entry->type != RECORD_INCOMPLETE && entry->type != RECORD_FAILURE && entry->type != RECORD_REMARK;
    if (entry->rank >= (needs_rank ? 0 : NO_RANK) && entry->rank < MAX_RANKS &&
        record_decode(&record, entry->type, entry_body(entry), entry->size))
      add_record(merger, source, &record, entry);
    else merger_add_failure(merger, "a record was damaged on its way to the report", NO_RANK);
  } else if ((joined = ENTRY_AS(entry, ENTRY_JOINED, JoinedEntry))) {
    if (joined->ranks > report->ranks && joined->ranks <= MAX_RANKS) report->ranks = joined->ranks;
  } else if ((omitted = ENTRY_AS(entry, ENTRY_OMITTED, OmittedEntry))) {
    report->suppressed += omitted->suppressed;
    report->left_out += omitted->left_out;
  } else if (entry_text(entry, ENTRY_SUPPRESSION)) {
    add_suppression_entry(merger, entry_body(entry));
  }
}

static void settle_baseline(Merger *merger, Baseline *baseline) {
  Report *report = &merger->report;
  FindingList *held = &merger->held;
  bool *known = xcalloc(held->count + 1, sizeof *known);
  Map known_causes = map_new(NULL);
  baseline_match(baseline, held, known, &report->gone);
  for (size_t i = 0; i < held->count; i++) {
    if (!known[i]) list_finding(merger, held->items[i]);
    else causes_add(known_causes, &report->known, report->symbols, held->items[i]);
  }
  splay_tree_delete(known_causes);
  free(known);
}

void merger_finish(Merger *merger) {
  if (merger->report.baseline) settle_baseline(merger, baseline_open(merger->report.baseline));
  fingerprints_assign(&merger->report);
}

int merger_status(const Merger *merger) {
  const Options *options = merger->options;
  return merger->report.errors || (options->fail_on_warning && merger->report.warnings) ? options->error_status : 0;
}
