#include "runtime/arch/x86_64/emit/race_tests.h"
#include "arch_switch.h"
#include "runtime/arch/x86_64/emit/flow.h"
#include "runtime/arch/x86_64/emit/race_plan.h"
#include "runtime/sync/lifetimes.h"

enum { WORD = 8, HALF_CELL = CELL_BYTES / 2, LARGEST_INLINE = 4 * CELL_BYTES };
#define STAMP(field) thread_local_at(&stamps.field)

static RacePlan plan;

typedef struct {
  Trace *trace;
  const Spill *spill;
  const RaceTest *test;
  const AccessSite *site;
  Reg cell, value; // the second is for cold code
  bool spills_value;
} Writer;

bool has_racing_copy(uintptr_t pc) {
  const Module *module = module_at(pc);
  return rs_settings()->data_races && module && !is_opaque(module) && module->kind != LIBRARY_VIRTUAL_MACHINE;
}

const uint8_t *emit_way_to_racing_copy(Trace *trace, const Spill *spill, const uint8_t *otherwise) {
  Emitter *e = trace->cold;
  const uint8_t *start = e->at;
  TEST(e, 4, CPU(dirty), SLOT(SLOT_RACING));
  BRANCH(e, IF_ZERO, otherwise);
  spill_restore(e, spill);
  emit_branch_to(trace->chunk, e, ALWAYS, spill->position->instruction.pc, PATH_FAST_RACING);
  return start;
}

void race_tests_plan(const Trace *trace) { race_plan_make(trace, &plan); }

static void emit_call_out(const Writer *w, Emitter *e) {
  Rm operand = w->test->operand;
  LEA(e, RSP, at(RSP, -RACE_CALL_DEPTH));
  PUSH(e, reg(RDI));
  emit_address(e, operand.base == RSP ? shifted(operand, RACE_CALL_DEPTH + WORD) : operand, RDI);
  PUSH_CONSTANT(e, (int32_t)w->test->site);
  CALL_THROUGH(e, nearby(chunk_constant(w->trace->chunk, (uintptr_t)race_call_out)));
  POP(e, RDI);
  LEA(e, RSP, at(RSP, RACE_CALL_DEPTH));
}

// Returns the cell of the byte at `offset`. Eight bytes that are not aligned read as two half cells, and fail the test.
static Rm emit_cell_address(const Writer *w, Emitter *e, int64_t offset) {
  Rm operand = shifted(w->test->operand, offset);
  if (operand.base == RIP && !operand.segment) {
    LOAD_CONSTANT(e, w->cell, (uintptr_t)cell_of((uintptr_t)operand.offset));
    return at(w->cell, 0);
  }
  emit_address(e, operand, w->cell);
  if (w->site->size != CELL_BYTES) ALU_CONSTANT(e, ALU_AND, 8, reg(w->cell), -CELL_BYTES);
  ALU(e, ALU_XOR, 8, w->cell, STAMP(flip));
  return at(w->cell, RACE_MAP_SKEW);
}

// ---- Cold code ----

// The cell may have other bytes that are no counter.
static void emit_counter_test(const Writer *w, unsigned bytes, const uint8_t *call_out) {
  Emitter *e = w->trace->cold;
  LOAD(e, 8, w->value, at(w->cell, RACE_MAP_SKEW));
  ALU(e, ALU_XOR, 8, w->value, STAMP(counter));
  ALU_CONSTANT(e, ALU_AND, 8, reg(w->value), (int32_t) ~(CELL_MORE | (CELL_TOUCHED ^ bytes)));
  BRANCH(e, IF_NOT_ZERO, call_out);
}

// Overwrites a cell that is below the floor, or adds `bytes` to one that has the thread's own stamp.
static void emit_update(const Writer *w, int64_t offset, unsigned bytes, const uint8_t *call_out) {
  if (w->site->action == SITE_COUNTER) {
    emit_counter_test(w, bytes, call_out);
    return;
  }
  Emitter *e = w->trace->cold;
  Rm cell = at(w->cell, RACE_MAP_SKEW + offset);
  bool writes = w->site->action == SITE_STORE, replaces = writes && bytes == CELL_TOUCHED;
  Cell access = cell_access(w->test->site, bytes, writes);
  LOAD(e, 8, w->value, cell);
  ALU(e, ALU_ADD, 8, w->value, reg(w->value));
  ALU(e, ALU_CMP, 8, w->value, STAMP(doubled_floor));
  uint8_t *is_old = SKIP(e, IF_BELOW), *is_merged = NULL;
  LOAD(e, 8, w->value, cell);
  ALU(e, ALU_XOR, 8, w->value, STAMP(own));
  TEST_WITH(e, 8, STAMP(not_masks_or_site), w->value);
  BRANCH(e, writes && !replaces && w->site->names_variable ? ALWAYS : IF_NOT_ZERO, call_out);
  if (!replaces) {
    if (writes) LOAD(e, 2, w->value, reg(w->value));
    ALU(e, ALU_OR, 8, w->value, nearby(chunk_constant(w->trace->chunk, writes ? access : bytes)));
    is_merged = SKIP(e, ALWAYS);
  }
  land(e, is_old);
  LOAD_CONSTANT(e, w->value, access);
  if (is_merged) land(e, is_merged);
  ALU(e, ALU_OR, 8, w->value, STAMP(own));
  STORE(e, 8, cell, w->value);
}

// Returns the branch back, which is yet to be patched.
static uint8_t *emit_return(const Writer *w) {
  if (w->spills_value) LOAD(w->trace->cold, 8, w->value, at(RSP, SECOND_SPILL_AT));
  return BRANCH(w->trace->cold, ALWAYS, w->trace->cold->at);
}

typedef struct {
  const uint8_t *start;
  uint8_t *returns[3];
} ColdCode;

static ColdCode emit_cold_code(const Writer *w) {
  Emitter *e = w->trace->cold;
  unsigned size = w->site->size;
  bool is_inline = size == HALF_CELL || (site_is_plain(w->site) && size % CELL_BYTES == 0 && size <= LARGEST_INLINE);
  const uint8_t *call_out = e->at;
  spill_add_cold_recovery(w->trace, w->spill, SHADOW_NONE, NO_REG); // the stack may overflow
  if (is_inline && w->spills_value) LOAD(e, 8, w->value, at(RSP, SECOND_SPILL_AT));
  emit_call_out(w, e);
  ColdCode cold = {call_out, {BRANCH(e, ALWAYS, call_out)}};
  if (!is_inline) return cold;

  const uint8_t *not_aligned = call_out;
  if (size == HALF_CELL) {
    not_aligned = e->at;
    ALU_CONSTANT(e, ALU_SUB, 8, reg(w->cell), HALF_CELL);
    TEST(e, 1, reg(w->cell), CELL_BYTES - 1);
    BRANCH(e, IF_NOT_ZERO, call_out);
    emit_update(w, 0, 0xf0, call_out);
    cold.returns[1] = emit_return(w);
  }
  cold.start = e->at;
  if (w->spills_value) STORE(e, 8, at(RSP, SECOND_SPILL_AT), w->value);
  emit_address(e, w->test->operand, w->cell);
  ALU(e, ALU_XOR, 8, w->cell, STAMP(flip));
  TEST(e, 1, reg(w->cell), CELL_BYTES - 1);
  BRANCH(e, IF_NOT_ZERO, not_aligned);
  for (unsigned offset = 0; offset < size; offset += CELL_BYTES)
    emit_update(w, offset, size == HALF_CELL ? 0x0f : CELL_TOUCHED, call_out);
  cold.returns[2] = emit_return(w);
  return cold;
}

// ---- Hot code ----

// Goes on if the cell has the thread's stamp on all its bytes, or is shared and only loaded.
static void emit_cell_test(const Writer *w, int64_t offset, const uint8_t *failed) {
  Emitter *e = w->trace->hot;
  LOAD(e, 8, w->cell, emit_cell_address(w, e, offset));
  if (w->site->action == SITE_COUNTER) {
    ALU(e, ALU_CMP, 8, w->cell, STAMP(counter));
    BRANCH(e, IF_NOT_ZERO, failed);
    return;
  }
  bool loads = w->site->action == SITE_LOAD;
  if (loads) ALU(e, ALU_CMP, 8, w->cell, STAMP(shared_floor));
  uint8_t *is_shared = loads ? SKIP(e, IF_NOT_BELOW) : NULL;
  ALU(e, ALU_XOR, 8, w->cell, STAMP(covering));
  TEST_WITH(e, 8, loads ? STAMP(of_load) : STAMP(of_store), w->cell);
  BRANCH(e, IF_NOT_ZERO, failed);
  if (is_shared) land(e, is_shared);
}

static void emit_test(Trace *trace, const Spill *spill, const RaceTest *test) {
  SlotSet in_use = registers_in(test->operand) | SLOT(spill->scratch);
  Writer w = {trace,          spill,
              test,           &access_sites[test->site],
              spill->scratch, .value = any_register_but(in_use | ~spill->position->dead)};
  w.spills_value = w.value == NO_REG;
  if (w.spills_value) w.value = any_register_but(in_use | SLOT(RBP));
  if (w.site->action == SITE_ATOMIC || w.site->synchronises || w.site->lanes != LANES_ALL) {
    emit_call_out(&w, trace->hot);
    return;
  }
  ColdCode cold = emit_cold_code(&w);
  emit_cell_test(&w, 0, cold.start);
  if (w.site->size > CELL_BYTES) emit_cell_test(&w, w.site->size - 1, cold.start);
  for (size_t i = 0; i < COUNT_OF(cold.returns); i++)
    if (cold.returns[i]) patch_branch(cold.returns[i], trace->hot->at);
}

void emit_race_tests(Trace *trace, unsigned index) {
  const RaceTest *first = plan.tests, *end = plan.tests + plan.count;
  while (first < end && first->position < index) first++;
  while (first < end && first->position == index) {
    const RaceTest *next = first;
    SlotSet in_use = SLOT(RBP); // a finding unwinds with it
    for (; next < end && next->position == index && __builtin_popcountll(in_use) < NO_REG - 4; next++)
      in_use |= registers_in(next->operand);
    Spill spill = spill_begin(trace, &trace->positions[index], NEED_FLAGS | NEED_SCRATCH, in_use);
    spill_add_wild_recovery(trace, &spill);
    for (; first < next; first++) emit_test(trace, &spill, first);
    spill_restore(trace->hot, &spill);
  }
}
