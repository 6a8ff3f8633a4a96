#include "supervisor/report/finding.h"
#include "supervisor/base/memory.h"
#include "supervisor/report/clues.h"
#include "supervisor/report/ranks.h"
#include "supervisor/report/sentence.h"
#include "supervisor/report/stack.h"
#include "supervisor/report/terms.h"
#include "supervisor/symbols/quotes.h"

enum { FINDINGS_PER_FAULT = 1000, LEAK_KIND_NUMBER = FINDING_NUMBERS - 1 };

typedef struct {
  FindingKind kind;
  Severity severity;
  const char *title, *detail, *hint;
} FaultRow;

static const FaultRow faults[FAULT_COUNT] = {
#define FAULT(id, kind, severity, title, detail, hint) {KIND_##kind, SEVERITY_##severity, title, detail, hint},
#define LABEL(id, text)
#include "record/faults/all.def"
#undef FAULT
#undef LABEL
};

static const char *const labels[LABEL_COUNT] = {
#define FAULT(id, kind, severity, title, detail, hint)
#define LABEL(id, text) [LABEL_##id] = text,
#include "record/faults/all.def"
#undef FAULT
#undef LABEL
};

static const Identity identities[KIND_COUNT] = {
    [KIND_INVALID_READ] = BY_ACCESS,     [KIND_INVALID_WRITE] = BY_ACCESS,
    [KIND_UNINIT_USE] = BY_ACCESS,       [KIND_MPI_BUFFER_IN_USE] = BY_ACCESS,
    [KIND_MEMORY_LEAK] = BY_WHOLE_STACK, [KIND_MPI_TYPE_MISMATCH] = BY_PARTIES,
    [KIND_MPI_TRUNCATION] = BY_PARTIES,  [KIND_MPI_COLLECTIVE_MISMATCH] = BY_PARTIES,
    [KIND_MPI_DEADLOCK] = BY_PARTIES,    [KIND_MPI_RMA_RACE] = BY_PARTIES,
    [KIND_DATA_RACE] = BY_PARTIES,       [KIND_INVALID_FLOAT] = BY_ACCESS,
};

Identity identity_of(FindingKind kind) { return identities[kind]; }

// One runaway loop passes the end of its block, and then meets freed blocks and the starts of others. One undefined
// value is compared, indexed by and passed on, as in a switch.
bool title_counts(FindingKind kind) { return !is_access(kind) && kind != KIND_UNINIT_USE; }

const RelatedStack *related_find(const ReportFinding *finding, Label id) {
  for (size_t i = 0; i < finding->related_count; i++)
    if (finding->related[i].id == id) return &finding->related[i];
  return NULL;
}

const RelatedStack *origin_of(const ReportFinding *finding) {
  if (finding->kind != KIND_UNINIT_USE) return NULL;
  const RelatedStack *origin = related_find(finding, LABEL_ORIGIN_HEAP)
                                   ?: related_find(finding, LABEL_ORIGIN_VARIABLE) ?: related_find(finding, LABEL_ORIGIN_REQUEST);
  return origin && origin->stack.count ? origin : NULL;
}

bool is_party(const RelatedStack *related) {
  return related->id != LABEL_CONSEQUENCE && related->id != LABEL_LAST_TOGETHER && related->id != LABEL_PARTED &&
         related->id != LABEL_SCHEDULE && related->id != LABEL_OTHER_SCHEDULE && related->id != LABEL_WILDCARD;
}

bool calls_differ(const ReportFinding *finding) {
  const RelatedStack *other = related_find(finding, LABEL_OTHER_CALL);
  return other && stack_key(&other->stack, SIZE_MAX, false) != stack_key(&finding->stack, SIZE_MAX, false);
}

const char *kind_name(FindingKind kind) {
#define X(id, name) name,
  static const char *const names[] = {FINDING_KINDS(X)};
#undef X
  return names[kind];
}

const char *severity_name(Severity severity) { return severity == SEVERITY_ERROR ? "error" : "warning"; }

FindingKind kind_of(const FindingRecord *record) { return faults[record->fault].kind; }

LeakKind leak_of(const FindingRecord *record) {
  if (kind_of(record) != KIND_MEMORY_LEAK) return 0;
  int64_t kind = record->numbers[LEAK_KIND_NUMBER];
  return kind == LEAK_INDIRECT || kind == LEAK_POSSIBLE || kind == LEAK_REACHABLE ? (LeakKind)kind : LEAK_DEFINITE;
}

Severity severity_of(const FindingRecord *record, const Options *options) {
  if (leak_of(record) && options->leaks_as_errors >= 0)
    return options->leaks_as_errors & leak_of(record) ? SEVERITY_ERROR : SEVERITY_WARNING;
  return record->flags & FINDING_AS_WARNING ? SEVERITY_WARNING : faults[record->fault].severity;
}

bool quota_take(Quota *quota, const FindingRecord *record, const Options *options) {
  return quota->taken[record->fault][severity_of(record, options)]++ < FINDINGS_PER_FAULT || !options->error_limit;
}

static RelatedStack related_new(Symbols *symbols, const RawRelated *raw, const ReportFinding *finding) {
  RelatedStack related = {.id = raw->facts.label,
                          .text = xstrdup(raw->text),
                          .rank = raw->facts.rank == OWN_RANK ? finding->example_rank : raw->facts.rank,
                          .number = raw->facts.number,
                          .place = raw->facts.place,
                          .stack = stack_for_user(symbols, &raw->stack, finding->in_library)};
  Fields fields = {&related.number, 1, &related.text, 1, &related.place, NULL, related.rank};
  related.label = sentence_fill(symbols, labels[related.id], &fields);
  return related;
}

static void free_words(ReportFinding *finding) {
  free(finding->title);
  free(finding->detail);
  free(finding->hint);
  free(finding->message);
  free(finding->place_text);
}

void finding_word(Symbols *symbols, ReportFinding *finding) {
  const FaultRow *row = &faults[finding->fault];
  Fields fields = {finding->numbers, FINDING_NUMBERS, finding->texts,       FINDING_TEXTS,
                   &finding->place,  &finding->terms, finding->example_rank};
  free_words(finding);
  finding->title = sentence_fill(symbols, row->title, &fields);
  if (finding->in_library) finding->title = reconcat(finding->title, finding->title, " in the MPI library", NULL);
  finding->detail = sentence_fill(symbols, row->detail, &fields);
  if (is_access(finding->kind) && finding->terms.array && finding->terms.element && !strstr(row->detail, "{array}"))
    finding->detail = reconcat(finding->detail, finding->detail, "; that is ", finding->terms.element,
                               ", and the shape is ", finding->terms.array, NULL);
  finding->hint = sentence_fill(symbols, finding->in_library ? "" : row->hint, &fields);
  finding->message = concat(finding->title, *finding->detail ? ": " : "", finding->detail, NULL);
  finding->place_text = sentence_fill(symbols, finding->place.kind == PLACE_NONE ? "" : "{place}", &fields);
}

// A variable is one origin, wherever its function first loaded it.
static uint64_t origin_key_of(Symbols *symbols, const RelatedStack *origin) {
  if (origin->id != LABEL_ORIGIN_VARIABLE) return stack_key(&origin->stack, CALLERS_COMPARED, false);
  const Place *place = &origin->place;
  NamedVariable variable;
  if (symbols_stack_variable(symbols, place->code, (int64_t)(place->address - place->start), &variable))
    return hash_number(hash_text(hash_text(0, variable.name), variable.file), variable.line);
  const SourceFrame *frames;
  size_t count = symbols_frames(symbols, place->code, &frames);
  const char *owner = frames[count - 1].mangled;
  return hash_number(hash_text(code_module(place->code), owner), owner ? 0 : place->code);
}

static uint64_t surroundings_of(Symbols *symbols, const Stack *stack) {
  uint64_t hash = 0;
  for (size_t i = stack->user; i < stack->count && i < stack->user + CALLERS_COMPARED; i++)
    hash = hash_neighbours(hash, symbols, stack->frames[i].file, stack->frames[i].line);
  return hash;
}

static void add_waits(ReportFinding *finding, const Record *record) {
  for (const WaitRun *run = record->waits; run < record->waits + record->finding.waits; run++) {
    if (run->related >= finding->related_count) continue;
    APPEND(finding->waits, finding->wait_count, *run);
    ranks_add_all(&finding->related[run->related].also_waiting, &(RankSet){&(RankRun){run->first, run->last}, 1});
  }
}

ReportFinding *finding_new(Symbols *symbols, const Options *options, const Record *record, int rank, int pid) {
  const FindingRecord *facts = &record->finding;
  ReportFinding *finding = XNEW(ReportFinding);
  *finding = (ReportFinding){.fault = facts->fault,
                             .kind = kind_of(facts),
                             .severity = severity_of(facts, options),
                             .in_library = facts->flags & FINDING_IN_LIBRARY,
                             .ends_job = facts->flags & FINDING_ENDS_JOB,
                             .leak = leak_of(facts),
                             .example_rank = rank,
                             .pid = pid,
                             .team_place = facts->team_place,
                             .has_statements = true,
                             .place = facts->place};
  memcpy(finding->numbers, facts->numbers, sizeof facts->numbers);
  for (size_t i = 0; i < FINDING_TEXTS; i++) finding->texts[i] = xstrdup(record->texts[i]);
  finding->stack = stack_for_user(symbols, &record->stack, finding->in_library);
  for (size_t i = 0; i < facts->related; i++)
    if (!terms_take(symbols, finding, &record->related[i]))
      APPEND(finding->related, finding->related_count, related_new(symbols, &record->related[i], finding));
  add_waits(finding, record);
  finding->origin_key = origin_of(finding) ? origin_key_of(symbols, origin_of(finding)) : 0;
  finding->surroundings = surroundings_of(symbols, &finding->stack);
  finding_word(symbols, finding);
  clues_add(symbols, finding, &record->stack);
  return finding;
}

void finding_free(ReportFinding *finding) {
  free_words(finding);
  for (size_t i = 0; i < FINDING_TEXTS; i++) free(finding->texts[i]);
  for (size_t i = 0; i < finding->related_count; i++) {
    free(finding->related[i].label);
    free(finding->related[i].text);
    free(finding->related[i].also_waiting.runs);
    stack_free(&finding->related[i].stack);
  }
  stack_free(&finding->stack);
  terms_free(&finding->terms);
  free(finding->related);
  free(finding->waits);
  free(finding->ranks.runs);
  free(finding);
}

// Depends on the set of lines, and not on their order or on how many ranks stand at each.
static uint64_t parties_key(const ReportFinding *finding) {
  uint64_t keys[FINDING_RELATED + 1] = {stack_key(&finding->stack, CALLERS_COMPARED, false)}, sum = keys[0];
  size_t count = 1;
  for (size_t i = 0; i < finding->related_count; i++) {
    if (!is_party(&finding->related[i])) continue;
    uint64_t key = stack_key(&finding->related[i].stack, CALLERS_COMPARED, false);
    size_t same = 0;
    while (same < count && keys[same] != key) same++;
    if (same == count) sum += keys[count++] = key;
  }
  return sum;
}

// One variable in one region, whichever of its accesses happened to meet. The title has its name.
static uint64_t race_key(const ReportFinding *finding) {
  uint64_t lines = stack_key(&finding->stack, 1, true);
  for (const RelatedStack *related = finding->related; related < finding->related + finding->related_count; related++) {
    if (related->id == LABEL_IN_PARALLEL_REGION && *finding->texts[0]) return stack_key(&related->stack, 1, false);
    if (related->id == LABEL_EARLIER_ACCESS) lines += stack_key(&related->stack, 1, true);
  }
  return finding->related_count && finding->related->id == LABEL_EARLIER_ACCESS ? lines : parties_key(finding);
}

static uint64_t position_key(const ReportFinding *finding) {
  Identity identity = identities[finding->kind];
  if (finding->kind == KIND_MPI_DEADLOCK && finding->ends_job) // a job stops only once in each run
    return related_find(finding, LABEL_SCHEDULE) ? stack_key(&finding->stack, 1, false) : 0;
  if (finding->kind == KIND_DATA_RACE) return race_key(finding);
  if (identity == BY_PARTIES || !finding->stack.count) return parties_key(finding);
  return stack_key(&finding->stack, identity == BY_WHOLE_STACK ? SIZE_MAX : CALLERS_COMPARED, identity == BY_ACCESS);
}

uint64_t finding_key(const ReportFinding *finding) {
  uint64_t key = hash_number(position_key(finding), finding->kind);
  key = title_counts(finding->kind) ? hash_text(key, finding->title)
                                    : hash_number(key, finding->origin_key + finding->ends_job);
  return hash_number(key, finding->leak << 2 | finding->in_library << 1 | finding->severity);
}

static uint64_t hash_stack(uint64_t hash, const RawStack *stack) {
  for (size_t i = 0; i < stack->count; i++) hash = hash_number(hash, stack->code[i]);
  return hash_number(hash, stack->count);
}

uint64_t record_key(const Record *record) {
  const FindingRecord *facts = &record->finding;
  uint64_t key = hash_number(hash_number(hash_number(0, facts->fault), facts->flags), leak_of(facts));
  for (const char *field = faults[facts->fault].title; (field = strstr(field, "{t")); field++)
    key = hash_text(key, record->texts[field[2] - '0']);
  for (size_t i = 0; i < facts->related; i++) {
    const RawRelated *related = &record->related[i];
    key = hash_stack(key, &related->stack);
    if (related->facts.label == LABEL_ORIGIN_VARIABLE) key = hash_number(key, related->facts.place.address);
  }
  return hash_stack(key, &record->stack);
}
