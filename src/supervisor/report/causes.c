#include "supervisor/report/causes.h"
#include "supervisor/report/finding.h"
#include "supervisor/report/ranks.h"
#include "supervisor/report/stack.h"
#include "supervisor/symbols/quotes.h"

enum { MAX_CAUSES = 8 };

typedef enum {
  CAUSE_REGION,    // one line of a parallel region, whichever thread ran it
  CAUSE_ORIGIN,    // memory that was never set
  CAUSE_STATEMENT, // one statement that reads and writes out of bounds
  CAUSE_LOOP,      // a loop that runs too far in one direction
  CAUSE_SIZE,      // a block or variable that is too small
  CAUSE_SPARE,     // a loop that runs through the unset end of a block, as of a vector, and then out of it
  CAUSE_FREE,      // a block that is freed too early
  CAUSE_CALLS,     // two collective calls that were not meant for each other
  CAUSE_PARTING,   // a skipped collective call, after which all are paired wrongly
} CauseKind;

typedef struct {
  const ReportFinding *finding;
  struct {
    uint64_t key;
    bool is_proved; // otherwise later findings may join this one, but it joins no earlier one
  } causes[MAX_CAUSES];
  size_t count;
} Causes;

static void add_cause(Causes *list, CauseKind kind, uint64_t key, bool is_proved) {
  list->causes[list->count].key =
      hash_number(hash_number(key, kind), list->finding->in_library << 1 | list->finding->severity);
  list->causes[list->count++].is_proved = is_proved;
}

static uint64_t call_key(const Stack *stack) { return stack_key(stack, CALLERS_COMPARED, false); }

// As call_key, with another line in place of the user's.
static uint64_t key_with_line(const Stack *stack, int line) {
  Stack callers = *stack;
  callers.user++;
  return hash_number(hash_text(stack_key(&callers, CALLERS_COMPARED - 1, false), stack->frames[stack->user].file),
                     line);
}

typedef enum { SIDE_UNKNOWN, SIDE_BEFORE, SIDE_AFTER, SIDE_FREED } Side;

static bool is_about_variable(const ReportFinding *finding) {
  return finding->fault == FAULT_READ_PAST_VARIABLE || finding->fault == FAULT_WRITE_PAST_VARIABLE ||
         finding->fault == FAULT_READ_BEFORE_VARIABLE || finding->fault == FAULT_WRITE_BEFORE_VARIABLE;
}

static Side side_of(const ReportFinding *finding) {
  const Place *place = &finding->place;
  if (is_about_variable(finding) || finding->fault == FAULT_READ_OTHER_BLOCK ||
      finding->fault == FAULT_WRITE_OTHER_BLOCK)
    return finding->numbers[1] < 0 ? SIDE_BEFORE : SIDE_AFTER;
  if (finding->fault == FAULT_READ_BAD_SUBSCRIPT || finding->fault == FAULT_WRITE_BAD_SUBSCRIPT)
    return strcmp(finding->texts[1], "starts") ? SIDE_AFTER : SIDE_BEFORE;
  if (place->kind == PLACE_FREED) return SIDE_FREED;
  if (place->kind != PLACE_HEAP) return SIDE_UNKNOWN;
  return place->address < place->start                  ? SIDE_BEFORE
         : place->address - place->start >= place->size ? SIDE_AFTER
                                                        : SIDE_UNKNOWN;
}

static void add_spare_cause(Causes *list, Symbols *symbols, const RelatedStack *allocation, bool is_proved) {
  const Stack *stack = &list->finding->stack;
  int loop = allocation && stack->count ? enclosing_loop(symbols, stack_user(stack)->file, stack_user(stack)->line) : 0;
  if (loop)
    add_cause(list, CAUSE_SPARE, hash_number(key_with_line(stack, loop), call_key(&allocation->stack)), is_proved);
}

static void add_access_causes(Causes *list, Symbols *symbols) {
  const ReportFinding *finding = list->finding;
  const Stack *stack = &finding->stack;
  const SourceFrame *frame = stack_user(stack);
  Side side = side_of(finding);
  int loop = frame ? enclosing_loop(symbols, frame->file, frame->line) : 0;
  if (frame)
    add_cause(list, CAUSE_STATEMENT,
              frame->line ? key_with_line(stack, stack->first_line) : stack_key(stack, CALLERS_COMPARED, true), true);
  if (loop) add_cause(list, CAUSE_LOOP, hash_number(key_with_line(stack, loop), side), true);
  if (side == SIDE_AFTER) add_spare_cause(list, symbols, related_find(finding, LABEL_ALLOCATED), true);
  // A lone access may just have the wrong index, so only loops speak against the block.
  const RelatedStack *history = related_find(finding, side == SIDE_FREED ? LABEL_FREED : LABEL_ALLOCATED);
  if (history && history->stack.count && side != SIDE_UNKNOWN)
    add_cause(list, side == SIDE_FREED ? CAUSE_FREE : CAUSE_SIZE, hash_number(call_key(&history->stack), side), loop);
  else if (is_about_variable(finding))
    add_cause(list, CAUSE_SIZE, hash_number(hash_text(side, finding->texts[1]), finding->numbers[2]), loop);
}

static void add_collective_causes(Causes *list) {
  const ReportFinding *finding = list->finding;
  const RelatedStack *other = related_find(finding, LABEL_OTHER_CALL),
                     *together = related_find(finding, LABEL_LAST_TOGETHER);
  if (!calls_differ(finding)) return;
  add_cause(list, CAUSE_CALLS, stack_key(&finding->stack, SIZE_MAX, false) + stack_key(&other->stack, SIZE_MAX, false),
            true);
  if (together) add_cause(list, CAUSE_PARTING, stack_key(&together->stack, SIZE_MAX, false), together->number);
}

static void add_region_cause(Causes *list) {
  ReportFinding inside = *list->finding;
  size_t end = inside.stack.user;
  while (end < inside.stack.count && !inside.stack.frames[end].outlined) end++;
  if (end == inside.stack.count) return;
  inside.stack.count = end + 1;
  add_cause(list, CAUSE_REGION, finding_key(&inside), true);
}

static Causes causes_of(Symbols *symbols, const ReportFinding *finding) {
  Causes list = {.finding = finding};
  if (finding->origin_key) add_cause(&list, CAUSE_ORIGIN, finding->origin_key, true);
  if (finding->origin_key) add_spare_cause(&list, symbols, related_find(finding, LABEL_ORIGIN_HEAP), false);
  if (is_access(finding->kind)) add_access_causes(&list, symbols);
  if (finding->kind == KIND_MPI_COLLECTIVE_MISMATCH) add_collective_causes(&list);
  if (identity_of(finding->kind) != BY_PARTIES) add_region_cause(&list);
  return list;
}

void finding_count_more(ReportFinding *finding, const RankSet *ranks, uint64_t count) {
  for (; finding; finding = finding->lead) {
    ranks_add_all(&finding->ranks, ranks);
    if (__builtin_add_overflow(finding->count, count, &finding->count)) finding->count = UINT64_MAX;
  }
}

static bool says_the_same(const ReportFinding *a, const char *title, const Stack *stack) {
  return !strcmp(a->title, title) && stack_key(&a->stack, 1, true) == stack_key(stack, 1, true);
}

// The first few that say something new are shown among the related stacks, and so in every format.
static void show_consequence(ReportFinding *lead, const ReportFinding *finding) {
  size_t shown = 0;
  for (const RelatedStack *each = lead->related; each < lead->related + lead->related_count; each++)
    if (each->id == LABEL_CONSEQUENCE &&
        (++shown == CONSEQUENCES_SHOWN || says_the_same(finding, each->text, &each->stack)))
      return;
  if (says_the_same(finding, lead->title, &lead->stack) && call_key(&finding->stack) == call_key(&lead->stack)) return;
  APPEND(lead->related, lead->related_count,
         (RelatedStack){.id = LABEL_CONSEQUENCE,
                        .label = concat("also: ", finding->title, NULL),
                        .text = xstrdup(finding->title),
                        .rank = finding->example_rank,
                        .stack = stack_copy(&finding->stack)});
}

static void absorb(ReportFinding *lead, ReportFinding *finding) {
  finding->lead = lead;
  lead->ends_job |= finding->ends_job;
  APPEND(lead->consequences.items, lead->consequences.count, finding);
  show_consequence(lead, finding);
}

// An overrun says more than the undefined values that its loop met first, so it takes their place.
static void take_place(FindingList *findings, ReportFinding *old, ReportFinding *finding) {
  for (size_t i = 0; i < findings->count; i++)
    if (findings->items[i] == old) findings->items[i] = finding;
  finding_count_more(finding, &old->ranks, old->count);
  absorb(finding, old);
  for (size_t i = 0; i < old->consequences.count; i++) absorb(finding, old->consequences.items[i]);
  old->consequences.count = 0;
}

bool causes_add(Map leads, FindingList *findings, Symbols *symbols, ReportFinding *finding) {
  Causes list = causes_of(symbols, finding);
  ReportFinding *lead = NULL;
  for (size_t i = 0; i < list.count && !lead; i++)
    if (list.causes[i].is_proved) lead = map_get(leads, list.causes[i].key);
  if (lead && lead->lead) lead = lead->lead;
  for (size_t i = 0; i < list.count; i++)
    if (!map_get(leads, list.causes[i].key)) map_put(leads, list.causes[i].key, lead ?: finding);
  if (!lead) {
    APPEND(findings->items, findings->count, finding);
  } else if (lead->kind == KIND_UNINIT_USE && is_access(finding->kind)) {
    take_place(findings, lead, finding);
  } else {
    finding_count_more(lead, &finding->ranks, finding->count);
    absorb(lead, finding);
  }
  return !lead;
}
