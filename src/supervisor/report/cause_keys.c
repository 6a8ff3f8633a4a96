#include "supervisor/report/cause_keys.h"
#include "supervisor/base/memory.h"
#include "supervisor/report/finding.h"
#include "supervisor/report/stack.h"
#include "supervisor/symbols/quotes.h"
#include <ctype.h>

typedef enum {
  CAUSE_LINE,      // one line that goes wrong in one way, whoever calls it
  CAUSE_REGION,    // one line of a parallel region, whichever thread ran it
  CAUSE_ORIGIN,    // memory that was never set
  CAUSE_STATEMENT, // one statement that reads and writes out of bounds
  CAUSE_LOOP,      // a loop that runs too far in one direction
  CAUSE_CALLEE,    // one call whose statements overrun one block
  CAUSE_SIZE,      // a block or variable that is too small
  CAUSE_SPARE,     // a loop that runs through the unset end of a block, as of a vector, and then out of it
  CAUSE_FREE,      // a block that is freed too early
  CAUSE_GARBAGE,   // an invalid access, and the NaN that its function makes of it
  CAUSE_NAN,       // one line that makes NaNs, whatever they reach
  CAUSE_POINTER,   // a function that frees one pointer twice, and so leaks another
  CAUSE_LOCAL,     // a function that does not free its own block
  CAUSE_DATATYPE,  // a call with the wrong datatype
  CAUSE_WILDCARD,  // wildcard receives of one function that take each other's messages
  CAUSE_REQUEST,   // a wait that is missing, or comes too late
  CAUSE_CALLS,     // two collective calls that were not meant for each other
  CAUSE_PARTING,   // a skipped collective call, after which all are paired wrongly
} CauseKind;

typedef struct {
  Symbols *symbols;
  const ReportFinding *finding;
  CauseKeys keys;
} Causes;

// An error never hides behind a warning: the two join only by a NaN, and then the error leads.
static void add_cause(Causes *list, CauseKind kind, uint64_t key, CauseUse use) {
  if (list->keys.count == MAX_CAUSES) return;
  Severity severity = kind == CAUSE_GARBAGE || kind == CAUSE_NAN ? SEVERITY_ERROR : list->finding->severity;
  list->keys.items[list->keys.count].key =
      hash_number(hash_number(key, kind), list->finding->in_library << 1 | severity);
  list->keys.items[list->keys.count++].use = use;
}

static uint64_t call_key(const Stack *stack) { return stack_key(stack, CALLERS_COMPARED, false); }
static uint64_t line_key(const Stack *stack) { return stack_key(stack, 1 + stack->is_wrapped, false); }

// As call_key, with another line in place of the user's.
static uint64_t key_with_line(const Stack *stack, int line) {
  Stack callers = *stack;
  callers.user++;
  return hash_number(hash_text(stack_key(&callers, CALLERS_COMPARED - 1, false), stack->frames[stack->user].file),
                     line);
}

static int loop_around(const Causes *list) {
  const SourceFrame *frame = stack_user(&list->finding->stack);
  return frame ? enclosing_loop(list->symbols, frame->file, frame->line) : 0;
}

// ---- Memory ----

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
  if (finding->fault == FAULT_BUFFER_TOO_SMALL || finding->fault == FAULT_BUFFER_LACKS_SIZEOF) return SIDE_AFTER;
  return place->address < place->start                  ? SIDE_BEFORE
         : place->address - place->start >= place->size ? SIDE_AFTER
                                                        : SIDE_UNKNOWN;
}

static void add_spare_cause(Causes *list, const RelatedStack *allocation, CauseUse use) {
  int loop = allocation ? loop_around(list) : 0;
  if (loop)
    add_cause(list, CAUSE_SPARE, hash_number(key_with_line(&list->finding->stack, loop), call_key(&allocation->stack)),
              use);
}

// A lone access may just have the wrong index. Only a loop or a whole buffer speaks against the size of its block.
static void add_block_causes(Causes *list, bool is_run) {
  const ReportFinding *finding = list->finding;
  const RelatedStack *allocated = related_find(finding, LABEL_ALLOCATED), *freed = related_find(finding, LABEL_FREED);
  Side side = side_of(finding);
  if (side == SIDE_FREED && freed) add_cause(list, CAUSE_FREE, call_key(&freed->stack), CAUSE_MUTUAL);
  if (side == SIDE_FREED || side == SIDE_UNKNOWN || !(allocated || is_about_variable(finding))) return;
  uint64_t key =
      allocated ? call_key(&allocated->stack) : hash_number(hash_text(0, finding->texts[1]), finding->numbers[2]);
  add_cause(list, CAUSE_SIZE, hash_number(key, side), is_run ? CAUSE_MUTUAL : CAUSE_SOUGHT);
}

static void add_function_cause(Causes *list, CauseKind kind, CauseUse use) {
  const SourceFrame *frame = stack_subject(&list->finding->stack);
  if (frame && frame->name) add_cause(list, kind, hash_text(hash_text(0, frame->file), frame->name), use);
}

// A function without a loop may be handed one element too many by its caller's. That loop must have overrun something
// by itself, or a loop over time steps would join all that it calls.
static void add_caller_causes(Causes *list) {
  const ReportFinding *finding = list->finding;
  const RelatedStack *allocated = related_find(finding, LABEL_ALLOCATED);
  Stack caller = finding->stack;
  Side side = side_of(finding);
  if (++caller.user >= caller.count || (side != SIDE_BEFORE && side != SIDE_AFTER)) return;
  int loop = enclosing_loop(list->symbols, stack_user(&caller)->file, stack_user(&caller)->line);
  if (!loop) return;
  add_cause(list, CAUSE_LOOP, hash_number(key_with_line(&caller, loop), side), CAUSE_SOUGHT);
  if (allocated)
    add_cause(list, CAUSE_CALLEE, hash_number(hash_number(call_key(&caller), call_key(&allocated->stack)), side),
              CAUSE_MUTUAL);
}

static void add_access_causes(Causes *list) {
  const ReportFinding *finding = list->finding;
  const Stack *stack = &finding->stack;
  int loop = loop_around(list);
  if (stack->count)
    add_cause(list, CAUSE_STATEMENT,
              stack_user(stack)->line ? key_with_line(stack, stack->first_line)
                                      : stack_key(stack, CALLERS_COMPARED, true),
              CAUSE_MUTUAL);
  if (loop) add_cause(list, CAUSE_LOOP, hash_number(key_with_line(stack, loop), side_of(finding)), CAUSE_MUTUAL);
  else add_caller_causes(list);
  if (side_of(finding) == SIDE_AFTER) add_spare_cause(list, related_find(finding, LABEL_ALLOCATED), CAUSE_MUTUAL);
  add_block_causes(list, loop);
  add_function_cause(list, CAUSE_GARBAGE, CAUSE_OFFERED);
}

// Where a function hands its block on, each caller may be at fault for itself.
static void add_leak_cause(Causes *list) {
  const Stack *stack = &list->finding->stack;
  const SourceFrame *frame = stack_subject(stack);
  if (!frame || !keeps_result_local(list->symbols, frame->file, frame->line)) return;
  add_cause(list, CAUSE_LOCAL, hash_number(line_key(stack), list->finding->leak), CAUSE_MUTUAL);
  add_function_cause(list, CAUSE_POINTER, CAUSE_SOUGHT);
}

// A second free in another function than the first is a question of ownership, and explains no leak.
static void add_double_free_causes(Causes *list) {
  const RelatedStack *freed = related_find(list->finding, LABEL_FREED);
  const SourceFrame *first = freed ? stack_subject(&freed->stack) : NULL,
                    *second = stack_subject(&list->finding->stack);
  add_block_causes(list, true);
  if (first && second && first->name && second->name && !strcmp(first->name, second->name))
    add_function_cause(list, CAUSE_POINTER, CAUSE_OFFERED);
}

// ---- MPI ----

// The array of requests that a statement names, as in req(2) or requests + i, is waited for as a whole.
static uint64_t request_array_key(const char *statement, const SourceFrame *frame) {
  for (const char *at = statement; at && (at = strcasestr(at, "req"));) {
    uint64_t key = hash_text(hash_text(0, frame->file), frame->name);
    while (at > statement && is_name_character(at[-1])) at--;
    while (is_name_character(*at)) key = hash_number(key, (uint64_t)tolower(*at++));
    char next = at[strspn(at, " ")];
    if (next == '[' || next == '+' || (next == '(' && is_fortran_source(frame->file))) return key;
  }
  return 0;
}

static void add_request_causes(Causes *list, const Stack *started) {
  add_cause(list, CAUSE_REQUEST, call_key(started), CAUSE_MUTUAL);
  uint64_t key = 0;
  for (size_t i = 0; i < 2 && !key && started->statements[i]; i++)
    key = request_array_key(started->statements[i], stack_user(started) + i);
  if (key) add_cause(list, CAUSE_REQUEST, key, CAUSE_MUTUAL);
}

static void add_datatype_causes(Causes *list) {
  const RelatedStack *sent = related_find(list->finding, LABEL_SENT_BY);
  CauseUse use = list->finding->kind == KIND_MPI_BUFFER_TYPE ? CAUSE_OFFERED : CAUSE_SOUGHT;
  const Stack *sides[] = {&list->finding->stack, sent ? &sent->stack : NULL};
  // Only the two kinds join each other, whichever comes first.
  for (size_t i = 0; i < COUNT_OF(sides) && sides[i]; i++) {
    add_cause(list, CAUSE_DATATYPE, call_key(sides[i]), use);
    add_cause(list, CAUSE_DATATYPE, ~call_key(sides[i]), CAUSE_MUTUAL ^ use);
  }
}

static void add_collective_causes(Causes *list) {
  const ReportFinding *finding = list->finding;
  const RelatedStack *other = related_find(finding, LABEL_OTHER_CALL),
                     *together = related_find(finding, LABEL_LAST_TOGETHER);
  if (!calls_differ(finding)) return;
  add_cause(list, CAUSE_CALLS, stack_key(&finding->stack, SIZE_MAX, false) + stack_key(&other->stack, SIZE_MAX, false),
            CAUSE_MUTUAL);
  if (together)
    add_cause(list, CAUSE_PARTING, stack_key(&together->stack, SIZE_MAX, false),
              together->number ? CAUSE_MUTUAL : CAUSE_OFFERED);
}

// ---- Any kind ----

// The texts name the arguments, variables and types. Their counts may differ from call to call.
static void add_line_cause(Causes *list) {
  const ReportFinding *finding = list->finding;
  uint64_t key = hash_text(line_key(&finding->stack), finding->title);
  for (size_t i = 0; i < FINDING_TEXTS; i++)
    for (const char *at = finding->texts[i]; *at; at++)
      if (!isdigit((unsigned char)*at)) key = hash_number(key, (unsigned char)*at);
  for (size_t i = 0; i < finding->related_count; i++) key = hash_number(key, line_key(&finding->related[i].stack));
  if (finding->stack.quote) add_cause(list, CAUSE_LINE, key, CAUSE_MUTUAL);
}

static void add_region_cause(Causes *list) {
  ReportFinding inside = *list->finding;
  size_t end = inside.stack.user;
  while (end < inside.stack.count && !inside.stack.frames[end].outlined) end++;
  if (end == inside.stack.count) return;
  inside.stack.count = end + 1;
  add_cause(list, CAUSE_REGION, finding_key(&inside), CAUSE_MUTUAL);
}

CauseKeys cause_keys_of(Symbols *symbols, const ReportFinding *finding) {
  Causes list = {.symbols = symbols, .finding = finding};
  const RelatedStack *started = related_find(finding, LABEL_OPERATION_STARTED);
  switch (finding->kind) {
  case KIND_UNINIT_USE:
    if (finding->origin_key) add_cause(&list, CAUSE_ORIGIN, finding->origin_key, CAUSE_MUTUAL);
    add_spare_cause(&list, related_find(finding, LABEL_ORIGIN_HEAP), CAUSE_OFFERED);
    break;
  case KIND_INVALID_READ:
  case KIND_INVALID_WRITE: add_access_causes(&list); break;
  case KIND_MEMORY_LEAK: add_leak_cause(&list); break;
  case KIND_MPI_COLLECTIVE_MISMATCH: add_collective_causes(&list); break;
  case KIND_INVALID_FLOAT:
    if (finding->stack.count) add_cause(&list, CAUSE_NAN, line_key(&finding->stack), CAUSE_MUTUAL);
    add_function_cause(&list, CAUSE_GARBAGE, CAUSE_SOUGHT);
    break;
  case KIND_MPI_DEADLOCK: break;
  default: add_line_cause(&list); break;
  }
  if (related_find(finding, LABEL_WILDCARD)) add_function_cause(&list, CAUSE_WILDCARD, CAUSE_MUTUAL);
  if (finding->fault == FAULT_DOUBLE_FREE) add_double_free_causes(&list);
  if (finding->kind == KIND_MPI_BUFFER) add_block_causes(&list, true);
  if (finding->kind == KIND_MPI_BUFFER_TYPE || finding->kind == KIND_MPI_TYPE_MISMATCH) add_datatype_causes(&list);
  if (finding->kind == KIND_MPI_BUFFER_IN_USE && started) add_request_causes(&list, &started->stack);
  if (finding->fault == FAULT_REQUEST_PENDING || finding->fault == FAULT_REQUEST_OVERWRITTEN)
    add_request_causes(&list, &finding->stack);
  if (identity_of(finding->kind) != BY_PARTIES) add_region_cause(&list);
  return list.keys;
}
