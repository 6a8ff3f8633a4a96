#include "supervisor/protocol/decode.h"
#include <string.h>

typedef struct {
  const char *at;
  size_t left;
} Reader;

static bool take(Reader *reader, void *to, size_t size) {
  if (size > reader->left) return false;
  memcpy(to, reader->at, size);
  reader->at += size;
  reader->left -= size;
  return true;
}
#define TAKE(reader, value) take(reader, &(value), sizeof(value))

static bool take_text(Reader *reader, const char **text) {
  size_t length = strnlen(reader->at, reader->left);
  if (length == reader->left) return false;
  *text = reader->at;
  reader->at += length + 1;
  reader->left -= length + 1;
  return true;
}

static bool take_stack(Reader *reader, RawStack *stack, uint32_t frames) {
  stack->count = frames;
  return frames <= MAX_FRAMES && take(reader, stack->code, frames * sizeof(CodeRef));
}

static bool place_is_valid(const Place *place) { return (unsigned)place->kind <= PLACE_MAPPED; }

static bool take_related(Reader *reader, RelatedRecord *facts) {
  if (!TAKE(reader, *facts)) return false;
  if (facts->rank < 0 || facts->rank >= MAX_RANKS) facts->rank = OWN_RANK; // a bad rank is not worth the finding
  return facts->label != LABEL_NONE && facts->label < LABEL_COUNT && place_is_valid(&facts->place);
}

static bool take_waits(Reader *reader, WaitRun *run) {
  return TAKE(reader, *run) && run->first >= 0 && run->first <= run->last && run->last < MAX_RANKS && run->peer >= 0 &&
         run->peer < MAX_RANKS && (run->peer_step == 0 || run->peer_step == 1);
}

static bool take_finding(Reader *reader, Record *record) {
  FindingRecord *finding = &record->finding;
  if (!TAKE(reader, *finding)) return false;
  bool valid = finding->fault < FAULT_COUNT && finding->related <= FINDING_RELATED && place_is_valid(&finding->place);
  RawRelated *related = record->related;
  for (size_t i = 0; valid && i < finding->related; i++) valid = take_related(reader, &related[i].facts);
  valid = valid && take_stack(reader, &record->stack, finding->frames);
  for (size_t i = 0; valid && i < finding->related; i++)
    valid = take_stack(reader, &related[i].stack, related[i].facts.frames);
  for (size_t i = 0; valid && i < FINDING_TEXTS; i++) valid = take_text(reader, &record->texts[i]);
  for (size_t i = 0; valid && i < finding->related; i++) valid = take_text(reader, &related[i].text);
  valid = valid && finding->waits <= FINDING_WAITS;
  for (size_t i = 0; valid && i < finding->waits; i++) valid = take_waits(reader, &record->waits[i]);
  return valid;
}

bool record_decode(Record *record, uint32_t type, const void *body, size_t size) {
  Reader *reader = &(Reader){body, size};
  const char **text = &record->texts[0];
  record->type = type;
  switch (record->type) {
  case RECORD_HELLO: return TAKE(reader, record->hello) && take_text(reader, text) && take_text(reader, text + 1);
  case RECORD_EXEC: return TAKE(reader, record->exec) && take_text(reader, text) && take_text(reader, text + 1);
  case RECORD_NO_LAYER:
  case RECORD_SPAWN: return take_text(reader, text) && take_text(reader, text + 1);
  case RECORD_MODULE:
    return TAKE(reader, record->module) && record->module.role <= MODULE_RANKSAN && take_text(reader, text);
  case RECORD_RANK:
    return TAKE(reader, record->rank) && record->rank.rank >= 0 && record->rank.rank < record->rank.ranks &&
           record->rank.ranks <= MAX_RANKS;
  case RECORD_FINDING: return take_finding(reader, record);
  case RECORD_REPEATS: return TAKE(reader, record->repeats);
  case RECORD_LEFT_OUT: return TAKE(reader, record->left_out);
  case RECORD_TIME_LIMIT: return TAKE(reader, record->time_limit);
  case RECORD_INCOMPLETE:
  case RECORD_UNCHECKED:
  case RECORD_REMARK:
  case RECORD_FAILURE: return take_text(reader, text);
  case RECORD_POSITION:
    return TAKE(reader, record->position) && take_stack(reader, &record->stack, record->position.frames) &&
           take_text(reader, text);
  case RECORD_HEAP_SITE:
    return TAKE(reader, record->heap_site) && take_stack(reader, &record->stack, record->heap_site.frames);
  case RECORD_HEAP_SAMPLE: return TAKE(reader, record->heap_sample);
  case RECORD_SCHEDULE: return TAKE(reader, record->schedule);
  case RECORD_CHOICE:
    return TAKE(reader, record->choice) && record->choice.frames <= CHOICE_FRAMES && record->choice.value >= 0 &&
           memchr(record->choice.function, 0, sizeof record->choice.function);
  case RECORD_COLLECTOR: return TAKE(reader, record->collector) && record->collector.step <= COLLECTOR_CONNECT;
  case RECORD_TOTALS: return TAKE(reader, record->totals);
  case RECORD_END: return TAKE(reader, record->end) && record->end.reason <= END_JOB_SIGNAL;
  case RECORD_VARIABLE:      // symbols_answer judges it
  case RECORD_FILE_ACCESSES: // and file_races_add this one
  case RECORD_FRONT:
  case RECORD_STARTING:
  case RECORD_FINALIZED: return true;
  }
  return false;
}
