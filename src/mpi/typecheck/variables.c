// Hooks the checks against declared variables into each call, and keeps a repeated call from paying for them again.
#include "mpi/typecheck/variables.h"
#include "mpi/core/handles.h"
#include "mpi/typecheck/inquiry.h"
#include "mpi/typecheck/judge.h"
#include <strings.h>

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)

// The tables below are shared without a lock. A lost or torn entry costs one check more or one less, never a finding
// that is wrong.
enum { TABLE_BITS = 10 };
static uint64_t mix(uint64_t hash, uint64_t value) {
  return ((hash << 23 | hash >> 41) ^ value) * 0x9E3779B97F4A7C15ULL;
}
static size_t slot_of(uint64_t hash) { return hash >> (64 - TABLE_BITS); }

// ---- Callers ----

typedef enum { CALLER_UNDESCRIBED, CALLER_DESCRIBED, CALLER_BINDING, CALLER_BITS = 2 } Caller;

static Caller caller_of(const Call *call) {
  static uint64_t known[1 << TABLE_BITS]; // a pc, and its Caller below it
  const Site *site = &call->site;
  uintptr_t pc = site->pc;
  uint64_t *slot = &known[slot_of(mix(0, pc))], entry = LOAD(*slot);
  if (entry >> CALLER_BITS == pc) return entry & ((1 << CALLER_BITS) - 1);
  Frame frame = {0};
  rs_frames_at(site, &frame, 1);
  Caller caller = rs_role_of(frame.code) == MODULE_MPI_BINDING ? CALLER_BINDING
                  : is_described(frame.code)                   ? CALLER_DESCRIBED
                                                               : CALLER_UNDESCRIBED;
  if (frame.sp == site->sp) STORE(*slot, pc << CALLER_BITS | caller);
  return caller;
}

// ---- Buffers ----

typedef struct {
  uint64_t key;
  uintptr_t start, end;
  int64_t count;
} Approval;

static uint64_t key_of(const Use *use) {
  const Datatype *type = use->buffer->type;
  uint64_t place = mix((uint64_t)call_stack(use->call) << 16 | use->buffer->name, use->call->site.sp);
  return mix(place, mix((uintptr_t)type->uniform + type->size, type->extent + (type->data_end << 20)));
}

static bool check_use(const Use *use) {
  static Approval approvals[1 << TABLE_BITS];
  Caller caller = caller_of(use->call);
  if (caller == CALLER_UNDESCRIBED) return true;
  const Buffer *buffer = use->buffer;
  Range span = datatype_span(buffer->type, buffer->count, buffer->address);
  uint64_t key = key_of(use);
  Approval *approval = &approvals[slot_of(key)];
  if (LOAD(approval->key) == key && buffer->count <= LOAD(approval->count) && span.start >= LOAD(approval->start) &&
      span.start + span.size <= LOAD(approval->end))
    return true;

  Range trusted = {0, SIZE_MAX};
  CodeRef code, callee;
  if ((caller == CALLER_DESCRIBED || find_fortran_caller(use->call, &code, &callee)) && !judge_use(use, &trusted))
    return false;
  STORE(approval->start, trusted.start);
  STORE(approval->end, trusted.start + trusted.size);
  STORE(approval->count, trusted.size == SIZE_MAX && buffer->count > 1 ? INT64_MAX : buffer->count);
  STORE(approval->key, key);
  return true;
}

bool typecheck_buffer(Call *call, const Buffer *buffer, bool written) {
  return check_use(&(Use){.call = call, .buffer = buffer, .written = written});
}

// Open MPI's bindings take statuses into memory of their own, then convert them into the program's one by one.
static THREAD_LOCAL struct {
  const char *function; // the latest that a binding called, conversions aside
  Range converted;      // since then
} handing_back;

bool typecheck_array(Call *call, Name name, Range range, bool written) {
  Use use = {.call = call, .written = written, .is_argument = true};
  if (written && call->contract->id == ID_MPI_Status_c2f && caller_of(call) == CALLER_BINDING) {
    Range *converted = &handing_back.converted;
    if (converted->start + converted->size == range.start)
      range = (Range){converted->start, converted->size + range.size};
    *converted = range;
    use.status_of = handing_back.function;
  }
  Buffer bytes = buffer_of_bytes(name, (const void *)range.start, range.size);
  use.buffer = &bytes;
  return !bytes.type || check_use(&use); // no datatype exists before MPI_Init
}

// ---- Fortran calls that no explicit interface has checked ----

// The binding stores the error code through whatever the register or stack slot after the last real argument holds.
static bool check_argument_count(Call *call, int64_t given) {
  int64_t wanted = call->contract->parameter_count + 1 - (has_arg(call, ARG_argc) ? 2 : 0);
  if (given == wanted || call->contract->id == ID_MPI_Pcontrol) return true; // which has no ierror
  call_raise(call, &(Finding){.fault = given == wanted - 1 ? FAULT_IERROR_MISSING : FAULT_ARGUMENT_COUNT,
                              .numbers = {given, wanted}});
  return false;
}

static bool is_wide_integer(const Call *call, const Parameter *parameter) {
  switch (call->contract->id) { // MPI 1 gave these default integers in Fortran
  case ID_MPI_Address:
  case ID_MPI_Type_extent:
  case ID_MPI_Type_hindexed:
  case ID_MPI_Type_hvector:
  case ID_MPI_Type_struct: return false;
  default: break;
  }
  switch (parameter->name) {
  case ARG_address:
  case ARG_disp:
  case ARG_displacements:
  case ARG_extent:
  case ARG_lb:
  case ARG_offset:
  case ARG_size:
  case ARG_stride:
  case ARG_target_disp: return (parameter->element ? parameter->element : parameter->size) == sizeof(Word);
  default: return false;
  }
}

static bool check_argument_kinds(Call *call, const VariableAnswer *arguments) {
  for (unsigned i = 0; i < call->contract->parameter_count; i++) {
    const Parameter *parameter = &call->contract->parameters[i];
    if (parameter->position >= arguments->count || !is_wide_integer(call, parameter)) continue;
    const Variable *given = &arguments->variables[parameter->position];
    if (!given->unit || given->unit >= (int64_t)sizeof(Word)) continue;
    RAISE(call, INTEGER_TOO_NARROW, .numbers = {given->unit},
          .texts = {[1] = argument_names[parameter->name],
                    given->name,
                    has_arg(call, ARG_fh) && parameter->name != ARG_extent ? "MPI_OFFSET_KIND" : "MPI_ADDRESS_KIND"});
    call->has_bad_argument = true;
    return false;
  }
  return true;
}

static void check_statement(Call *call) {
  static StackId approved[1 << TABLE_BITS];
  uint64_t hash = mix(0, call_stack(call));
  if (LOAD(approved[slot_of(hash)]) == call->stack) return;
  VariableQuestion question = {.topic = ASK_ARGUMENTS, .number = call->contract->id};
  if (find_fortran_caller(call, &question.code, &question.callee)) {
    const VariableAnswer *answer = inquire(question);
    if (answer->yes && !strcasecmp(answer->type.name, call_name(call)) &&
        !(check_argument_count(call, answer->type.size) && check_argument_kinds(call, answer)))
      return;
  }
  STORE(approved[slot_of(hash)], call->stack);
}

void typecheck_call(Call *call) {
  if (call_is(call, TRAIT_NO_CODE) || caller_of(call) != CALLER_BINDING || call->contract->id == ID_MPI_Status_c2f)
    return;
  handing_back.function = call_name(call);
  handing_back.converted = (Range){0};
  check_statement(call);
}
