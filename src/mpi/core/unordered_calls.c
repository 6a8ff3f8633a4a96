#include "mpi/core/unordered_calls.h"
#include "mpi/core/handles.h"

enum { SUBJECTS = 256 };

typedef struct {
  uint64_t subject, value;
  LatestCall latest;
} Remembered;

ENROLLED_LOCK(lock, ORDER_MPI_TABLES)

// Returns the last call about `subject`, with a stack if nothing orders it with this one. Subjects that share a place
// push each other out, which can only hide a race.
static Remembered follow(uint64_t subject, uint64_t value) {
  static Remembered calls[SUBJECTS];
  Remembered *place = &calls[hash_step(0, subject) >> 32 & (SUBJECTS - 1)];
  lock_acquire(&lock);
  if (place->subject != subject) *place = (Remembered){.subject = subject};
  Remembered before = {.value = place->value, .latest.stack = rs_follow_call(&place->latest)};
  place->value = value;
  lock_release(&lock);
  return before;
}

// The call itself is legal, so it does not count as reported.
static void raise_unordered(Call *call, Fault fault, const char *noun, StackId other) {
  rs_raise(&(Finding){.fault = fault,
                      .stack = call_stack(call),
                      .texts = {call_name(call), noun},
                      .related = {{.label = LABEL_UNORDERED_CALL, .stack = other}}});
}

// A blocking probe is followed by a receive, which another thread may beat to the message.
void check_other_probers(Call *call) {
  uint64_t envelope = hash_words(hash_words(call->scope->serial, arg(call, ARG_source)), arg(call, ARG_tag));
  StackId other = follow(envelope, 0).latest.stack;
  if (other) raise_unordered(call, FAULT_PROBES_IN_NO_ORDER, NULL, other);
}

static uint64_t hash_of_string(const Call *call, Name name) { return hash_text(0, arg_pointer(call, name)); }

void check_other_setters(Call *call) {
  if (!threads_overlap || call->rejected || call->reported) return;
  uint64_t key = 0, value;
  const char *noun;
  if (has_arg(call, ARG_keyval)) {
    noun = "attribute", key = (uint64_t)arg(call, ARG_keyval), value = (uint64_t)arg(call, ARG_attribute_val);
  } else if (has_arg(call, ARG_key)) {
    noun = "info key", key = hash_of_string(call, ARG_key), value = hash_of_string(call, ARG_value);
  } else {
    noun = "name", value = hash_of_string(call, ARG_name);
  }
  Remembered before = follow(hash_words(call->handles[0]->serial, key), value);
  if (before.latest.stack && before.value != value)
    raise_unordered(call, FAULT_SETTERS_IN_NO_ORDER, noun, before.latest.stack);
}
