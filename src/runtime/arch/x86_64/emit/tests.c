#include "runtime/arch/x86_64/emit/tests.h"
#include "runtime/arch/x86_64/decode/lookahead.h"

enum { WORD = 8, VECTOR = 32, SPILL_PAYS = 5, FRESH_PIECE = -1 };

void emit_slots_test(Emitter *e, SlotSet slots, const uint8_t *failed) {
  for (unsigned half = 0; half < 2; half++) {
    int32_t bits = (int32_t)(slots >> 32 * half);
    if (!bits) continue;
    TEST(e, 4, shifted(CPU(dirty), 4 * (int64_t)half), bits);
    BRANCH(e, IF_NOT_ZERO, failed);
  }
}

// A batch's spans, joined.
typedef struct {
  TestRange ranges[MAX_TEST_RANGES];
  unsigned count, word_pieces;
  bool general;
  SlotSet registers;
} Layout;

static bool by_vector(const Trace *trace, TestRange range) { return trace->wide && range.size >= VECTOR; }

static void lay_out(const Trace *trace, const Batch *batch, Layout *layout) {
  layout->word_pieces = 0;
  layout->general = false;
  layout->registers = 0;
  for (unsigned i = 0; i < batch->count; i++) layout->ranges[i] = batch->ranges[i];
  layout->count = ranges_join(layout->ranges, batch->count);
  for (const TestRange *range = layout->ranges; range < layout->ranges + layout->count; range++) {
    layout->registers |= registers_in(range->operand);
    if (needs_general_form(trace, range->operand)) layout->general = true;
    else if (!by_vector(trace, *range)) layout->word_pieces += (range->size + WORD - 1) / WORD;
  }
}

// Gathering pieces in a register with `or` takes one operation each, and comparing each takes two.
Spill spill_for_batch(Trace *trace, const Batch *batch) {
  const Position *position = &trace->positions[batch->position];
  Layout layout;
  lay_out(trace, batch, &layout);
  bool free_register = position->dead & GENERAL_SLOTS & ~layout.registers;
  bool gathers = layout.word_pieces >= (free_register ? 2 : SPILL_PAYS) && (GENERAL_SLOTS & ~layout.registers);
  return spill_begin(trace, position, NEED_FLAGS | (layout.general || gathers ? NEED_SCRATCH : 0), layout.registers);
}

static void test_each_piece(Trace *trace, Rm shadow, TestRange range, const uint8_t *failed) {
  unsigned width = piece_width(range.size, by_vector(trace, range) ? VECTOR : WORD);
  FOR_EACH_PIECE(offset, range.size, width) {
    if (width == VECTOR) { // whatever the register holds, only zeros set both flags
      AVX_TEST(trace->hot, 0, shifted(shadow, (int64_t)offset));
      BRANCH(trace->hot, IF_NOT_BELOW, failed);
    } else {
      ALU_CONSTANT(trace->hot, ALU_CMP, width, shifted(shadow, (int64_t)offset), 0);
    }
    BRANCH(trace->hot, IF_NOT_ZERO, failed);
  }
}

// Gathers the spans whose pieces are `width` wide. Narrow ones must come first, since `or` on 32 bits clears the rest.
static unsigned gather_pieces(Trace *trace, const Layout *layout, const Spill *spill, unsigned width, unsigned into,
                              unsigned gathered) {
  for (const TestRange *range = layout->ranges; range < layout->ranges + layout->count; range++) {
    if (piece_width(range->size, by_vector(trace, *range) ? VECTOR : WORD) != width) continue;
    if (needs_general_form(trace, range->operand)) continue;
    spill_add_recovery(trace, spill, shadow_class_of(range->operand));
    FOR_EACH_PIECE(offset, range->size, width) {
      Rm shadow = shadow_by_segment(shifted(range->operand, (int64_t)offset));
      if (width == VECTOR) (gathered ? AVX_OR : AVX_LOAD)(trace->hot, into, shadow);
      else if (gathered) ALU(trace->hot, ALU_OR, width, into, shadow);
      else LOAD(trace->hot, width, into, shadow);
      gathered++;
    }
  }
  return gathered;
}

static void test_layout(Trace *trace, const Layout *layout, const Spill *spill, const uint8_t *failed) {
  SlotSet dead_vectors = trace->wide ? spill->position->dead >> SLOT_VECTOR & 0xffff : 0;
  bool gathers_words = spill->scratch != NO_REG && layout->word_pieces > 1;
  for (const TestRange *range = layout->ranges; range < layout->ranges + layout->count; range++) {
    if (!needs_general_form(trace, range->operand) && (by_vector(trace, *range) ? dead_vectors : gathers_words))
      continue;
    spill_add_recovery(trace, spill, shadow_class_of(range->operand));
    test_each_piece(trace, emit_shadow_address(trace, trace->hot, range->operand, spill->scratch), *range, failed);
  }
  if (gathers_words) {
    unsigned gathered = 0, widest = 0;
    for (unsigned width = 1; width <= WORD; width *= 2) {
      unsigned before = gathered;
      gathered = gather_pieces(trace, layout, spill, width, spill->scratch, gathered);
      if (gathered > before) widest = width;
    }
    CHECK(widest); // so the last `or` is as wide as anything gathered, and sets the zero flag for all
    BRANCH(trace->hot, IF_NOT_ZERO, failed);
  }
  unsigned vector = dead_vectors ? (unsigned)__builtin_ctzll(dead_vectors) : 0;
  if (dead_vectors && gather_pieces(trace, layout, spill, VECTOR, vector, 0)) {
    AVX_TEST(trace->hot, vector, reg(vector));
    BRANCH(trace->hot, IF_NOT_ZERO, failed);
  }
}

void emit_refuse_dead_stack(Emitter *e, Rm operand, size_t red_zone, Reg scratch, const uint8_t *failed) {
  emit_address(e, operand, scratch);
  ALU(e, ALU_CMP, 8, scratch, CPU(stack_floor));
  LOAD_IF(e, IF_BELOW, scratch, reg(RSP));
  if (red_zone) LEA(e, scratch, at(scratch, (int64_t)red_zone));
  ALU(e, ALU_CMP, 8, scratch, reg(RSP));
  BRANCH(e, IF_BELOW, failed);
}

// The only piece of a batch is known not to be defined.
static void define_piece(Emitter *e, Rm shadow, unsigned width, bool alone, Reg value, const uint8_t *failed) {
  if (alone) {
    ALU_CONSTANT(e, ALU_CMP, width, shadow, FRESH_PIECE);
  } else {
    LOAD(e, width, value, shadow);
    ALU_CONSTANT(e, ALU_SUB, width, reg(value), FRESH_PIECE);
    ALU_CONSTANT(e, ALU_CMP, width, reg(value), 1);
  }
  BRANCH(e, alone ? IF_NOT_ZERO : IF_ABOVE, failed);
  STORE_CONSTANT(e, width, shadow, 0);
}

static bool may_be_dead_stack(Rm operand) { return operand.base < NO_REG && operand.base != RSP; }

// Defines the bytes of each store, as long as every piece is wholly fresh or wholly defined.
static const uint8_t *emit_define_fresh(Trace *trace, const Batch *batch, const Layout *layout, const Spill *spill,
                                        const uint8_t *failed) {
  Emitter *e = trace->cold;
  const TestRange *first = batch->ranges;
  bool alone = batch->count == 1 && piece_width(first->size, WORD) == first->size;
  SlotSet in_use = layout->registers | SLOT(spill->scratch);
  Reg value = any_register_but(in_use | ~spill->position->dead), spilled = NO_REG;
  if (value == NO_REG && (!alone || may_be_dead_stack(first->operand))) {
    value = spilled = any_register_but(in_use);
    if (value == NO_REG) return failed;
  }
  const uint8_t *give_up = failed, *start = e->at;
  if (spilled != NO_REG) {
    give_up = e->at;
    LOAD(e, 8, spilled, at(RSP, SECOND_SPILL_AT));
    BRANCH(e, ALWAYS, failed);
    start = e->at;
    spill_add_cold_recovery(trace, spill, SHADOW_NONE, NO_REG); // the stack may overflow
    STORE(e, 8, at(RSP, SECOND_SPILL_AT), spilled);
  }
  for (const TestRange *range = layout->ranges; range < layout->ranges + layout->count; range++)
    if (may_be_dead_stack(range->operand))
      emit_refuse_dead_stack(e, range->operand, red_zone_for(spill->position->instruction.pc, range->operand), value,
                             give_up);
  for (const TestRange *range = first; range < first + batch->count; range++) {
    if (layout->count > 1)
      spill_add_cold_recovery(trace, spill, shadow_class_of(range->operand), spilled); // else it has been read
    Rm shadow = emit_shadow_address(trace, e, range->operand, spill->scratch);
    for (unsigned offset = 0, width; offset < range->size; offset += width) {
      width = piece_width(range->size - offset, WORD);
      define_piece(e, shifted(shadow, offset), width, alone, value, give_up);
    }
  }
  if (spilled != NO_REG) LOAD(e, 8, spilled, at(RSP, SECOND_SPILL_AT));
  return start;
}

// Reading a pending send buffer or a watched window is common, and must not cost a rule's step each time.
static const uint8_t *emit_pass_store_marks(Trace *trace, TestRange range, const Spill *spill, const uint8_t *failed) {
  Emitter *e = trace->cold;
  const uint8_t *start = e->at;
  Rm shadow = emit_shadow_address(trace, e, range.operand, spill->scratch);
  unsigned width = piece_width(range.size, sizeof(int32_t));
  FOR_EACH_PIECE(offset, range.size, width) {
    TEST(e, width, shifted(shadow, (int64_t)offset), ~(0x01010101 * (MARK_SENDING | MARK_WATCH_STORES)));
    BRANCH(e, IF_NOT_ZERO, failed);
  }
  return start;
}

void emit_batch_test(Trace *trace, const Batch *batch, const Spill *spill, const uint8_t *failed) {
  Layout layout;
  lay_out(trace, batch, &layout);
  const uint8_t *not_zero = batch->stores  ? emit_define_fresh(trace, batch, &layout, spill, failed)
                            : batch->alone ? emit_pass_store_marks(trace, batch->ranges[0], spill, failed)
                                           : failed;
  test_layout(trace, &layout, spill, not_zero);
  if (not_zero != failed) BRANCH(trace->cold, ALWAYS, trace->hot->at);
}

// Idle lanes are tested too, which can only send the thread to the slow path.
void emit_indexed_test(Trace *trace, const Spill *spill, const uint8_t *failed) {
  enum { INDICES_AT = BRIEF_SPILL_AT - SLOT_BYTES };
  const Instruction *instruction = &spill->position->instruction;
  Indices indices = instruction->indices;
  Emitter *e = trace->hot;
  VECTOR_STORE(e, (unsigned)max_size((size_t)indices.count * indices.size, 16), at(RSP, INDICES_AT),
               indices.slot - SLOT_VECTOR);
  TestRange range = {instruction->operand, instruction->size};
  range.operand.index = spill->scratch;
  spill_add_recovery(trace, spill, SHADOW_OF_DATA);
  for (unsigned i = 0; i < indices.count; i++) {
    LOAD_SIGNED(e, indices.size, spill->scratch, at(RSP, INDICES_AT + (int64_t)i * indices.size));
    test_each_piece(trace, emit_shadow_address(trace, e, range.operand, spill->scratch), range, failed);
  }
}
