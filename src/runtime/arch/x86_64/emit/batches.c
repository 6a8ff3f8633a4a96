#include "runtime/arch/x86_64/emit/batches.h"
#include "runtime/modules/modules.h"

enum { NO_ROOT = -1, ABSOLUTE_ROOT = -2, MAX_KNOWN = 64, LOOK_AHEAD = 48, MAX_JOINED = 256 };

// Bytes whose address is a sum of unknown numbers, plus `start` up to `end`.
typedef struct {
  int32_t base, index;
  uint8_t scale, segment;
  int64_t start, end;
} Bytes;

typedef struct {
  Bytes ranges[MAX_KNOWN];
  unsigned count;
} ByteSet;

static int64_t offset_from_roots(const Position *position, Rm operand) {
  int64_t offset = operand.base < NO_REG ? position->values[operand.base].offset : 0;
  return operand.index < NO_REG ? offset + (int64_t)position->values[operand.index].offset * operand.scale : offset;
}

static Bytes bytes_of(const Position *position, Rm operand, unsigned size) {
  int64_t start = operand.offset + offset_from_roots(position, operand);
  return (Bytes){.base = operand.base < NO_REG ? position->values[operand.base].root
                         : operand.base == RIP ? ABSOLUTE_ROOT
                                               : NO_ROOT,
                 .index = operand.index < NO_REG ? position->values[operand.index].root : NO_ROOT,
                 .scale = operand.index < NO_REG ? operand.scale : 0,
                 .segment = operand.segment,
                 .start = start,
                 .end = start + size};
}

static Bytes accessed_at(const Position *position) {
  return bytes_of(position, position->instruction.operand, position->instruction.size);
}

static bool comparable(const Bytes *a, const Bytes *b) {
  return a->base == b->base && a->index == b->index && a->scale == b->scale && a->segment == b->segment;
}

static bool overlap(const Bytes *a, const Bytes *b) {
  return comparable(a, b) && a->start < b->end && b->start < a->end;
}

static bool set_covers(const ByteSet *set, const Bytes *bytes) {
  for (const Bytes *range = set->ranges; range < set->ranges + set->count; range++)
    if (comparable(range, bytes) && range->start <= bytes->start && bytes->end <= range->end) return true;
  return false;
}

static void set_add(ByteSet *set, Bytes bytes) {
  for (unsigned i = set->count; i--;) {
    const Bytes *range = &set->ranges[i];
    if (!comparable(range, &bytes) || range->start > bytes.end || bytes.start > range->end) continue;
    if (range->start < bytes.start) bytes.start = range->start;
    if (range->end > bytes.end) bytes.end = range->end;
    set->ranges[i] = set->ranges[--set->count];
  }
  if (set->count < MAX_KNOWN) set->ranges[set->count++] = bytes;
}

static void set_drop_below(ByteSet *set, Value sp) {
  for (unsigned i = set->count; i--;) {
    Bytes *range = &set->ranges[i];
    if (range->base == sp.root && range->start < sp.offset) range->start = sp.offset;
    if (range->start >= range->end) *range = set->ranges[--set->count];
  }
}

bool needs_test(const Instruction *instruction) {
  Rm operand = instruction->operand;
  if (instruction->access != ACCESS_LOAD && instruction->access != ACCESS_STORE) return false;
  bool fixed = operand.index == NO_REG && operand.base >= NO_REG;
  if (fixed && operand.segment) return operand.offset < 0; // above the base lies libc's own thread block
  if (!fixed || instruction->access != ACCESS_LOAD) return true;
  if (instruction->flow == FLOW_JUMP_INDIRECT) return false; // the loader fills the GOT
  const Module *module = module_at((uintptr_t)operand.offset);
  return !module || !range_holds(module->constant, (uintptr_t)operand.offset + instruction->size - 1);
}

static bool find_register(const Position *position, int32_t root, bool as_index, uint8_t *name) {
  if (*name >= NO_REG || position->values[*name].root == root) return true;
  for (*name = RAX; *name < NO_REG; ++*name)
    if (position->values[*name].root == root && !(as_index && *name == RSP)) return true;
  return false;
}

bool express_at(const Position *earlier, const Position *later, TestRange *range) {
  Bytes bytes = accessed_at(later);
  Rm operand = later->instruction.operand;
  if (!find_register(earlier, bytes.base, false, &operand.base) ||
      !find_register(earlier, bytes.index, true, &operand.index))
    return false;
  operand.offset = bytes.start - offset_from_roots(earlier, operand);
  *range = (TestRange){operand, later->instruction.size};
  return operand.base == RIP || (fits_int32(operand.offset) && fits_int32(operand.offset + MAX_JOINED));
}

// A test must not pass a branch, which may guard the access, nor the marking of a dead frame.
static bool is_barrier(const Trace *trace, unsigned index) {
  const Instruction *instruction = &trace->positions[index].instruction;
  return is_branch(instruction) || (instruction->stack != STACK_UNCHANGED && instruction->stack != STACK_POP);
}

// A load's test must follow a store to the same bytes, and a store may define its bytes only after a load's test.
static bool may_precede(const Trace *trace, unsigned from, unsigned index) {
  const Position *position = &trace->positions[index];
  Bytes bytes = accessed_at(position);
  for (const Position *between = &trace->positions[from]; between < position; between++) {
    Access access = between->instruction.access;
    if (access == ACCESS_NONE || access == position->instruction.access) continue;
    Bytes other = accessed_at(between);
    if (overlap(&bytes, &other)) return false;
  }
  return true;
}

// Moves a test up to where the flags are dead, if there is such a place.
static unsigned position_for(const Trace *trace, unsigned index) {
  TestRange range;
  for (unsigned i = index;; i--) {
    if (!express_at(&trace->positions[i], &trace->positions[index], &range) || !may_precede(trace, i, index))
      return index;
    if (!trace->positions[i].flags_live) return i;
    if (!i || is_barrier(trace, i - 1)) return index;
  }
}

static bool is_in_new_frame(const Trace *trace, const Position *position) {
  Bytes bytes = accessed_at(position);
  return position->instruction.access == ACCESS_STORE && bytes.base == trace->positions[0].values[RSP].root &&
         bytes.index == NO_ROOT && !bytes.segment && bytes.end <= 0;
}

static void gather_batch(const Trace *trace, unsigned first, Batch *batch, ByteSet *known, bool *served) {
  Access access = trace->positions[first].instruction.access;
  *batch = (Batch){.position = position_for(trace, first), .stores = access == ACCESS_STORE};
  ByteSet gathered;
  gathered.count = 0;
  for (unsigned i = first; i < trace->count && i < first + LOOK_AHEAD && batch->count < MAX_TEST_RANGES; i++) {
    const Position *position = &trace->positions[i];
    Bytes bytes = accessed_at(position);
    if (position->instruction.access == access && !served[i] && !set_covers(known, &bytes) &&
        !is_in_new_frame(trace, position) && may_precede(trace, batch->position, i)) {
      if (set_covers(&gathered, &bytes)) {
        served[i] = true;
      } else if (express_at(&trace->positions[batch->position], position, &batch->ranges[batch->count])) {
        set_add(&gathered, bytes);
        served[i] = true;
        batch->count++;
      }
    }
    if (is_barrier(trace, i)) break;
  }
  // Only at the very ends of the 32-bit range can an operand not be named with room to spare.
  if (!batch->count)
    batch->ranges[batch->count++] =
        (TestRange){trace->positions[first].instruction.operand, trace->positions[first].instruction.size};
}

static void note_stack_change(const Trace *trace, unsigned index, ByteSet *known) {
  const Position *after = &trace->positions[index + 1];
  int64_t moved;
  bool exact = trace_stack_move(trace, index, &moved);
  switch (trace->positions[index].instruction.stack) {
  case STACK_PUSH: set_add(known, bytes_of(after, at(RSP, 0), exact ? (unsigned)-moved : 0)); break;
  case STACK_POP:
  case STACK_MOVE:
    if (!exact) known->count = 0;
    else if (moved > 0) set_drop_below(known, after->values[RSP]);
    break;
  default: break;
  }
}

bool batches_choose(const Trace *trace, Batches *batches) {
  ByteSet known;
  bool served[MAX_POSITIONS];
  unsigned ranges[2] = {0, 0};
  known.count = batches->count = 0;
  for (unsigned i = 0; i < trace->count; i++)
    served[i] = trace->positions[i].is_plain || !needs_test(&trace->positions[i].instruction);
  for (unsigned i = 0; i < trace->count; i++) {
    const Position *position = &trace->positions[i];
    Bytes bytes = accessed_at(position);
    bool wanted = !served[i] && !set_covers(&known, &bytes);
    batches->defines[i] = wanted && is_in_new_frame(trace, position);
    if (wanted && !batches->defines[i]) {
      Batch *batch = &batches->list[batches->count++];
      gather_batch(trace, i, batch, &known, served);
      ranges[trace->loop && i >= trace->loop] += batch->count;
    }
    if (position->instruction.access != ACCESS_NONE && position->instruction.access != ACCESS_INDEXED)
      set_add(&known, bytes);
    note_stack_change(trace, i, &known);
  }
  return ranges[1] < ranges[0];
}

bool same_registers(Rm a, Rm b) {
  return a.base == b.base && a.index == b.index && a.scale == b.scale && a.segment == b.segment;
}

unsigned ranges_join(TestRange *ranges, unsigned count) {
  for (unsigned i = 0; i < count; i++) {
    for (unsigned j = i + 1; j < count; j++) {
      TestRange *a = &ranges[i], *b = &ranges[j];
      int64_t a_end = a->operand.offset + a->size, b_end = b->operand.offset + b->size;
      int64_t start = a->operand.offset < b->operand.offset ? a->operand.offset : b->operand.offset;
      int64_t size = (a_end > b_end ? a_end : b_end) - start;
      if (!same_registers(a->operand, b->operand) || size > a->size + b->size || size > MAX_JOINED) continue;
      a->operand.offset = start;
      a->size = (unsigned)size;
      *b = ranges[--count];
      j = i; // it may now touch one that was passed over
    }
  }
  return count;
}
