// Hooks the checks against declared variables into each call, and keeps a repeated call from paying for them again.
#include "mpi/typecheck/variables.h"
#include "mpi/typecheck/fortran_calls.h"
#include "mpi/typecheck/violations.h"
#include "runtime/api/debuginfo.h"

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)

// The tables below are shared without a lock. A lost or torn entry costs one check more or one less, never a finding
// that is wrong.
enum { TABLE_BITS = 10 };
static size_t slot_of(uint64_t hash) { return hash >> (64 - TABLE_BITS); }

// ---- Callers ----

typedef enum { CALLER_UNDESCRIBED, CALLER_DESCRIBED, CALLER_BINDING, CALLER_BITS = 2 } Caller;

__attribute__((noinline)) static Caller find_caller(const Site *site, uint64_t *slot) {
  Frame frame = {0};
  rs_frames_at(site, &frame, 1);
  Caller caller = rs_role_of(frame.code) == MODULE_MPI_BINDING ? CALLER_BINDING
                  : rs_has_debuginfo(frame.code)               ? CALLER_DESCRIBED
                                                               : CALLER_UNDESCRIBED;
  if (frame.sp == site->sp) STORE(*slot, site->pc << CALLER_BITS | caller);
  return caller;
}

INLINE Caller caller_of(const Call *call) {
  static uint64_t known[1 << TABLE_BITS]; // a pc, and its Caller below it
  uint64_t *slot = &known[slot_of(hash_step(0, call->site.pc))], entry = LOAD(*slot);
  return LIKELY(entry >> CALLER_BITS == call->site.pc) ? entry & ((1 << CALLER_BITS) - 1)
                                                       : find_caller(&call->site, slot);
}

// ---- Buffers ----

// A use that passed, and where else the same use would.
typedef struct {
  uint64_t key;
  uintptr_t start, end;
  int64_t count;
} PassedUse;
static PassedUse passed_uses[1 << TABLE_BITS];

INLINE uint64_t key_of(Call *call, const Buffer *buffer) {
  uint64_t place = ((uint64_t)call_stack(call) << 16 | buffer->name) ^ call->site.sp << 34;
  const Datatype *type = buffer->type;
  return hash_step(hash_step(place, (uintptr_t)type->uniform + type->size), type->extent + (type->data_end << 20));
}

INLINE bool has_passed(uint64_t key, Range span, int64_t count) {
  const PassedUse *passed = &passed_uses[slot_of(key)];
  return LOAD(passed->key) == key && count <= LOAD(passed->count) && span.start >= LOAD(passed->start) &&
         range_end(span) <= LOAD(passed->end);
}

static void note_passed(uint64_t key, Range valid_in, int64_t count) {
  PassedUse *passed = &passed_uses[slot_of(key)];
  STORE(passed->start, valid_in.start);
  STORE(passed->end, range_end(valid_in));
  STORE(passed->count, count);
  STORE(passed->key, key);
}

// A call that takes turns between several variables finds each under a key of its own. All of the heap is one range.
__attribute__((noinline)) static bool check_new_use(const BufferUse *use, Range span) {
  uint64_t key = key_of(use->call, use->buffer);
  Caller caller = caller_of(use->call);
  uint64_t own_key = hash_step(key, span.start);
  int64_t count = use->buffer->count;
  if (has_passed(own_key, span, count)) return true;
  CodeRef code, callee;
  if (caller == CALLER_UNDESCRIBED || (caller == CALLER_BINDING && !find_fortran_caller(use->call, &code, &callee))) {
    note_passed(key, (Range){0, SIZE_MAX}, INT64_MAX);
    return true;
  }
  Range valid_in;
  if (!check_declarations(use, &valid_in)) return false;
  bool has_no_variable = rs_range_without_variables(span.start).size;
  note_passed(own_key, valid_in, count);
  note_passed(key, valid_in, has_no_variable && count > 1 ? INT64_MAX : count);
  return true;
}

INLINE bool is_known(Call *call, const Buffer *buffer, Range span) {
  return LIKELY(has_passed(key_of(call, buffer), span, buffer->count));
}

__attribute__((noinline)) static bool check_new_buffer(Call *call, const Buffer *buffer, Range span, bool written) {
  return check_new_use(&(BufferUse){.call = call, .buffer = buffer, .written = written}, span);
}

inline bool typecheck_buffer(Call *call, const Buffer *buffer, Range span, bool written) {
  return is_known(call, buffer, span) || check_new_buffer(call, buffer, span, written);
}

// Open MPI's bindings take statuses into memory of their own, then convert them into the program's one by one.
static THREAD_LOCAL struct {
  const char *function; // the latest that a binding called, conversions aside
  Range converted;      // since then
} handing_back;

bool typecheck_array(Call *call, Name name, Range range, bool written) {
  BufferUse use = {.call = call, .written = written, .is_argument = true};
  if (written && call->contract->id == ID_MPI_Status_c2f && caller_of(call) == CALLER_BINDING) {
    Range *converted = &handing_back.converted;
    if (converted->start + converted->size == range.start)
      range = (Range){converted->start, converted->size + range.size};
    *converted = range;
    use.status_of = handing_back.function;
  }
  Buffer bytes = buffer_of_bytes(name, (const void *)range.start, range.size);
  use.buffer = &bytes;
  return !bytes.type || is_known(call, &bytes, range) ||
         check_new_use(&use, range); // no datatype exists before MPI_Init
}

// ---- Statements ----

static void check_statement(Call *call) {
  static StackId passed[1 << TABLE_BITS];
  StackId *slot = &passed[slot_of(hash_step(0, call_stack(call)))];
  if (LOAD(*slot) != call->stack && check_fortran_statement(call)) STORE(*slot, call->stack);
}

__attribute__((noinline)) static void check_binding_call(Call *call) {
  if (call_is(call, TRAIT_NO_CODE) || call->contract->id == ID_MPI_Status_c2f) return;
  handing_back.function = call_name(call);
  handing_back.converted = (Range){0};
  check_statement(call);
}

inline void typecheck_call(Call *call) {
  if (UNLIKELY(caller_of(call) == CALLER_BINDING)) check_binding_call(call);
}
