// debuginfo.h: the program's variables and types, as its debug information describes them. The supervisor is asked each
// question once, and the answer is kept for ever. Any thread may call, from any instruction.
#pragma once
#include "record/variable.h"
#include "runtime/api/api.h"

#pragma GCC visibility push(default)

// ---- Queries ----

const VariableAnswer *rs_query(VariableQuestion question); // the whole list; empty if the supervisor is gone
// For a topic whose answer holds for a range of static memory: it is asked once for all of the range.
const VariableAnswer *rs_query_static(VariableTopic topic, CodeRef address);
bool rs_has_debuginfo(CodeRef code); // and belongs to the program
// The largest range around `address` that holds no static variable and no frame of this thread; empty if there is none.
Range rs_range_without_variables(uintptr_t address);

static inline const VariableAnswer *query_type(TypeId type) {
  return rs_query((VariableQuestion){.topic = ASK_TYPE, .number = type});
}
static inline const VariableAnswer *query_variables(const Frame *frame) {
  return rs_query((VariableQuestion){.topic = ASK_FRAME, .code = frame->code});
}
// These may read source files, so ask only when a finding depends on it.
static inline uint32_t query_local(VariableTopic topic, const Frame *frame, const Variable *variable) {
  uint32_t index = variable - query_variables(frame)->variables;
  return rs_query((VariableQuestion){.topic = topic, .number = index, .code = frame->code})->yes;
}
static inline Liveness query_liveness(const Frame *frame, const Variable *variable) {
  return query_local(ASK_LIVENESS, frame, variable);
}

// ---- Frames ----

typedef struct {
  const Site *site;
  const Frame *caller;      // the innermost frame outside the MPI's bindings, if it is among `frames`
  Frame frames[MAX_FRAMES]; // those that have debug information, innermost first
  size_t count;
} FrameSnapshot;

void rs_snapshot_take(FrameSnapshot *snapshot, const Site *site);
bool rs_load_word(const Site *site, uintptr_t address, uintptr_t *value); // false unless it is there and defined
bool rs_address_of(const Site *site, const Frame *frame, Location location, uintptr_t *address);

// Memory as one declaration sees it: `type`, over and over, for `size` bytes.
typedef struct {
  const char *name;
  uintptr_t start;
  int64_t size;
  TypeId type;
} View;

// A variable whose own storage holds an address. Compilers share stack slots, so there may be several.
typedef struct {
  View view;
  bool is_sized;      // if not, it is an array that reaches at least to the end of the view
  const Frame *frame; // NULL for a static variable
  const Variable *variable;
} Holder;

enum { MAX_HOLDERS = 8 };
// Those that hold the first byte of `span`, which lies at `place`. Returns how many, or 0 if there are too many.
size_t rs_find_holders(const FrameSnapshot *snapshot, Range span, const Place *place, Holder holders[MAX_HOLDERS]);
// Adds to the `count` holders of stack memory those that are out of scope, and returns the new count likewise. A long
// function has very many of them, so ask only when a finding depends on it.
size_t rs_add_holders_out_of_scope(const FrameSnapshot *snapshot, Range span, Holder holders[MAX_HOLDERS],
                                   size_t count);

// Whether the heap block at `address` comes from C++'s `new`, which gives it a type. malloc gives none.
bool rs_block_has_type(uintptr_t address);

#pragma GCC visibility pop

// False for a base class and for the insides of a standard container, which mean nothing to the user.
static inline bool is_nameable(const Variable *member) { return member->name[0] && member->name[0] != '_'; }
