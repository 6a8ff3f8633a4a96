#include "supervisor/job/outer_job.h"
#include <unistd.h>

// `serial`, if given, replaces the one in the body.
static void append(OuterJob *outer, Entry header, const void *body, const uint32_t *serial) {
  if (!outer->reached) return;
  size_t span = entry_span(header.size);
  Entry *entry = xcalloc(1, span);
  *entry = header;
  memcpy(entry + 1, body, header.size);
  if (serial) memcpy(entry + 1, serial, sizeof *serial);
  outer->reached = journal_append(&outer->dir, outer->journal, entry, span);
  free(entry);
  if (header.type != RECORD_MODULE) doorbell_ring(outer->doorbell);
}

OuterJob outer_job_join(const char *path, bool spawned) {
  OuterJob outer = {.dir.descriptor = -1, .journal = -1, .doorbell = -1, .serials = map_new(NULL)};
  if (!path || !run_dir_open(&outer.dir, path, false)) return outer;
  outer.journal = journal_create(&outer.dir);
  outer.doorbell = doorbell_open(&outer.dir);
  outer.reached = outer.journal >= 0;
  append(&outer, (Entry){ENTRY_INNER_JOB, sizeof(InnerJobEntry), getpid(), NO_RANK}, &(InnerJobEntry){spawned}, NULL);
  return outer;
}

void outer_job_pass(OuterJob *outer, uint32_t source, const Entry *entry) {
  _Static_assert(offsetof(FindingRecord, serial) == 0 && offsetof(RepeatsRecord, serial) == 0, "a serial comes first");
  uint32_t serial;
  bool has_serial = (entry->type == RECORD_FINDING || entry->type == RECORD_REPEATS) && entry->size >= sizeof serial;
  if (!outer->reached || entry->type == ENTRY_OUTCOME || entry->type == ENTRY_INNER_JOB) return;
  if (has_serial) {
    memcpy(&serial, entry_body(entry), sizeof serial);
    uint64_t key = (uint64_t)source << 32 | serial;
    if (entry->type == RECORD_FINDING) map_put(outer->serials, key, (void *)(uintptr_t)++outer->serial_count);
    serial = (uint32_t)(uintptr_t)map_get(outer->serials, key);
  }
  append(outer, *entry, entry_body(entry), has_serial ? &serial : NULL);
}

void outer_job_pass_text(OuterJob *outer, uint32_t type, const char *text, int rank) {
  append(outer, (Entry){type, strlen(text) + 1, getpid(), rank}, text, NULL);
}

void outer_job_settle(OuterJob *outer, OutcomeEntry outcome) {
  outer->reached &= outer_job_phase(outer) < JOB_REPORTED;
  append(outer, (Entry){ENTRY_OUTCOME, sizeof outcome, getpid(), NO_RANK}, &outcome, NULL);
  if (outer->dir.shared) append(outer, (Entry){ENTRY_SOURCE_ENDED, 0, getpid(), NO_RANK}, "", NULL);
}

JobPhase outer_job_phase(const OuterJob *outer) { return outer->reached ? state_read(&outer->dir).phase : JOB_RUNNING; }

void outer_job_close(OuterJob *outer) {
  close(outer->journal);
  close(outer->doorbell);
  run_dir_close(&outer->dir);
  outer->journal = outer->doorbell = -1;
}
