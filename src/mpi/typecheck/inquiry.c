#include "mpi/typecheck/inquiry.h"
#include <string.h>

typedef struct Known {
  VariableQuestion question;
  VariableAnswer *answer;
  struct Known *next;
} Known;

enum { BUCKET_BITS = 12 };

// Lists only grow, at their heads, so reading takes no lock. Two threads may ask the same thing, which does no harm.
static Known *buckets[1 << BUCKET_BITS], *statics;

static Known *head_of(Known **list) { return __atomic_load_n(list, __ATOMIC_ACQUIRE); }

static const VariableAnswer *keep(Known **list, VariableQuestion question, VariableAnswer *answer) {
  Known *known = NEW(Known, 1);
  *known = (Known){question, answer, head_of(list)};
  while (!__atomic_compare_exchange_n(list, &known->next, known, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) continue;
  return answer;
}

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

const VariableAnswer *inquire(VariableQuestion question) {
  uint64_t mixed = (question.code + ((uint64_t)question.number << 20) + question.topic) * 0x9E3779B97F4A7C15ULL;
  Known **bucket = &buckets[mixed >> (64 - BUCKET_BITS)];
  for (const Known *known = head_of(bucket); known; known = known->next) {
    const VariableQuestion *asked = &known->question;
    if (asked->code == question.code && asked->number == question.number && asked->topic == question.topic)
      return known->answer;
  }
  return keep(bucket, question, ask(question));
}

const VariableAnswer *inquire_static(CodeRef address) {
  for (const Known *known = head_of(&statics); known; known = known->next) {
    const VariableAnswer *answer = known->answer;
    bool inside = answer->yes && code_module(known->question.code) == code_module(address) &&
                  code_offset(address) - (uint64_t)answer->variables->at.offset < (uint64_t)answer->type.size;
    if (inside || known->question.code == address) return answer;
  }
  VariableQuestion question = {.topic = ASK_STATIC, .code = address};
  return keep(&statics, question, ask(question));
}

bool is_described(CodeRef code) {
  return code_module(code) != MODULE_KEY_NONE && rs_role_of(code) == MODULE_PROGRAM &&
         inquire((VariableQuestion){.topic = ASK_MODULE, .code = code - code_offset(code)})->yes;
}

bool find_fortran_caller(Call *call, CodeRef *caller, CodeRef *callee) {
  const CodeRef *frames;
  size_t count = rs_stack_frames(call_stack(call), &frames), i = 0;
  while (i < count && rs_role_of(frames[i]) == MODULE_MPI_BINDING) i++;
  if (i == 0 || i == count) return false;
  *caller = frames[i];
  *callee = frames[i - 1];
  return is_described(*caller);
}
