// Asks the supervisor about variables, and keeps its answers.
#include "base/intervals.h"
#include "runtime/api/debuginfo.h"
#include "runtime/base/base.h"

typedef struct {
  Keyed key;
  const VariableAnswer *answer;
} KnownAnswer;

typedef struct {
  Interval addresses; // as CodeRefs
  const VariableAnswer *answer;
} KnownRange;

// No question is asked under it. Two threads may ask the same thing, and the first answer is kept.
ENROLLED_LOCK(lock, ORDER_INTERNED)
static Table answers;
static Intervals ranges[ASK_TOPICS];

static size_t size_with(size_t variables) { return sizeof(VariableAnswer) + variables * sizeof(Variable); }

static VariableAnswer *ask(VariableQuestion question) {
  VariableAnswer *whole = NEW(VariableAnswer, 1), *part = rs_private_alloc(MAX_RECORD);
  do {
    question.first = whole->count;
    size_t size = rs_ask(RECORD_VARIABLE, &question, sizeof question, part, MAX_RECORD);
    if (size < sizeof *part || size != size_with(part->count)) break;
    whole = rs_private_resize(whole, size_with(question.first + part->count));
    *whole = *part;
    memcpy(whole->variables + question.first, part->variables, part->count * sizeof(Variable));
    whole->count += question.first;
  } while (part->count && whole->count < whole->total);
  rs_private_free(part);
  return whole;
}

const VariableAnswer *rs_query(VariableQuestion question) {
  uint64_t subject = (uint64_t)question.number << 32 | question.topic;
  lock_acquire(&lock);
  KnownAnswer *known = table_find(&answers, question.code, subject);
  lock_release(&lock);
  if (known) return known->answer;

  VariableAnswer *answer = ask(question);
  lock_acquire(&lock);
  known = table_find(&answers, question.code, subject);
  if (!known) {
    known = table_add_new(&answers, sizeof *known, question.code, subject);
    known->answer = answer;
  }
  lock_release(&lock);
  if (known->answer != answer) rs_private_free(answer);
  return known->answer;
}

static bool is_any(Interval *interval, void *context) { return (void)interval, (void)context, true; }

const VariableAnswer *rs_query_static(VariableTopic topic, CodeRef address) {
  lock_acquire(&lock);
  KnownRange *known = (KnownRange *)intervals_find(&ranges[topic], (Range){address, 1}, is_any, NULL);
  lock_release(&lock);
  if (known) return known->answer;

  const VariableAnswer *answer = ask((VariableQuestion){.topic = topic, .code = address});
  Range covered = {address, 1};
  if (answer->count)
    covered = (Range){address - code_offset(address) + answer->variables->at.offset, answer->type.size};
  known = NEW(KnownRange, 1);
  *known = (KnownRange){{.start = covered.start, .end = range_end(covered)}, answer};
  lock_acquire(&lock);
  intervals_add(&ranges[topic], &known->addresses);
  lock_release(&lock);
  return answer;
}

bool rs_has_debuginfo(CodeRef code) {
  return code_module(code) != MODULE_KEY_NONE && rs_role_of(code) == MODULE_PROGRAM &&
         rs_query((VariableQuestion){.topic = ASK_MODULE, .code = code - code_offset(code)})->yes;
}
