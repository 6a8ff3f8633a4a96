#include "runtime/arch/x86_64/emit/range_tests.h"
#include "runtime/arch/x86_64/emit/flow.h"
#include "runtime/arch/x86_64/emit/paths.h"
#include "runtime/shadow/plain_ranges.h"

enum { WORD = 8, MOST_ROUNDS = 4096 }; // signals wait for so many

static THREAD_LOCAL uintptr_t counter_limit;
static THREAD_LOCAL size_t last_inside[MAX_STREAMS]; // the highest index or offset of a bounded stream

enum { ADDRESS, ROOM, ROUNDS, TABLE, BORROWED };
typedef struct {
  Trace *trace;
  Emitter *e;
  Reg names[BORROWED];
  SlotSet saved;
  const uint8_t *failed;
} Tester;

#define EACH_STREAM(stream, number, loop) \
  for (unsigned number = 0; number < (loop)->streams.count; number++) \
    for (const Stream *stream = &(loop)->streams.list[number]; stream && !is_dropped(loop, number); stream = NULL)

static Rm saved_at(unsigned role) { return at(RSP, SPILL_AT - WORD * (int64_t)role); }
static bool is_power_of_two(int32_t step) { return __builtin_popcount((unsigned)__builtin_abs(step)) == 1; }
static bool needs_division(const Stream *stream) {
  return !stream->bounds && (stream->stride != NO_REG || !is_power_of_two(stream->step));
}

// A register that changes in every round, and so tells how many have run; NO_REG if no stream moves evenly.
static Reg counter_of(const HotLoop *loop) {
  EACH_STREAM(stream, number, loop) {
    Reg base = stream->operand.base;
    bool moves = base < NO_REG && (loop->streams.steps[base] || loop->streams.strides[base] != NO_REG);
    if (!stream->bounds) return moves ? base : stream->operand.index;
  }
  return NO_REG;
}

// ---- Registers ----

static void borrow_registers(Tester *tester) {
  const Position *position = &tester->trace->positions[tester->trace->loop];
  SlotSet in_use = 0, taken = 0;
  bool divides = false;
  EACH_STREAM(stream, number, tester->trace->hot_loop) {
    in_use |= registers_in(stream->operand) | SLOT(stream->stride);
    divides |= needs_division(stream);
  }
  spill_add_recovery(tester->trace, &(Spill){.position = position}, SHADOW_NONE); // the stack may overflow
  for (unsigned role = 0; role < BORROWED; role++) {
    Reg name =
        divides && role <= ROOM ? (role == ROOM ? RAX : RDX) : any_register_but(taken | in_use | ~position->dead);
    if (name == NO_REG) name = any_register_but(taken | in_use);
    if (name == NO_REG) name = any_register_but(taken);
    taken |= SLOT(tester->names[role] = name);
    if (position->dead & ~in_use & SLOT(name)) continue;
    tester->saved |= SLOT(name);
    STORE(tester->e, WORD, saved_at(role), name);
  }
}

static void give_back(const Tester *tester, Emitter *e) {
  for (unsigned role = 0; role < BORROWED; role++)
    if (tester->saved & SLOT(tester->names[role])) LOAD(e, WORD, tester->names[role], saved_at(role));
}

static Rm program_value(const Tester *tester, Reg name) {
  for (unsigned role = 0; role < BORROWED; role++)
    if (tester->names[role] == name) return saved_at(role);
  return reg(name);
}

// The program's value of `name`, in that register or else in the one borrowed for `role`.
static Reg in_register(const Tester *tester, Reg name, unsigned role) {
  if (program_value(tester, name).direct) return name;
  LOAD(tester->e, WORD, tester->names[role], program_value(tester, name));
  return tester->names[role];
}

// ---- Before the loop ----

static Rm of_range(const Tester *tester, size_t field) {
  return (Rm){(int64_t)field, tester->names[TABLE], tester->names[ROOM], .scale = WORD};
}

// Leaves in ROOM how far ADDRESS can go up or down with `size` bytes inside a plain range. It may be wild.
static void emit_room(const Tester *tester, uint32_t size, bool upwards) {
  enum { SPARE_BITS = 64 - ADDRESS_BITS };
  Emitter *e = tester->e;
  Reg address = tester->names[ADDRESS], room = tester->names[ROOM];
  Rm start = of_range(tester, offsetof(PlainRanges, starts)), end = of_range(tester, offsetof(PlainRanges, ends));
  LOAD(e, WORD, room, reg(address));
  SHIFT(e, SHIFT_LEFT, room, SPARE_BITS);
  SHIFT(e, SHIFT_RIGHT, room, SPARE_BITS + (unsigned)__builtin_ctz(PAGE_BYTES));
  LOAD(e, 1, room, (Rm){offsetof(PlainRanges, by_page), tester->names[TABLE], room, .scale = 1});
  if (upwards) {
    ALU(e, ALU_CMP, WORD, address, start);
    BRANCH(e, IF_LESS, tester->failed);
    LOAD(e, WORD, room, end);
    ALU(e, ALU_SUB, WORD, room, reg(address));
  } else {
    LEA(e, address, at(address, size));
    ALU(e, ALU_CMP, WORD, address, end);
    BRANCH(e, IF_ABOVE, tester->failed);
    ALU(e, ALU_SUB, WORD, address, start);
    LOAD(e, WORD, room, reg(address));
  }
  ALU_CONSTANT(e, ALU_SUB, WORD, reg(room), (int32_t)size);
  BRANCH(e, IF_LESS, tester->failed);
}

// Lowers ROUNDS to the number of steps that the stream can take.
static void emit_even_stream(const Tester *tester, const Stream *stream) {
  Emitter *e = tester->e;
  Reg address = tester->names[ADDRESS], room = tester->names[ROOM];
  Rm operand = stream->operand;
  operand.base = in_register(tester, operand.base, ADDRESS);
  operand.index = in_register(tester, operand.index, ROOM);
  LEA(e, address, operand);
  if (stream->is_late)
    LEA(e, address, (Rm){0, address, in_register(tester, stream->stride, ROOM), .scale = (uint8_t)stream->step});
  emit_room(tester, stream->size, stream->step > 0);
  unsigned step = (unsigned)__builtin_abs(stream->step);
  if (is_power_of_two(stream->step)) SHIFT(e, SHIFT_RIGHT, room, (unsigned)__builtin_ctz(step));
  if (stream->stride != NO_REG) {
    ALU_CONSTANT(e, ALU_CMP, WORD, program_value(tester, stream->stride), 0);
    BRANCH(e, IF_NOT_GREATER, tester->failed);
  }
  if (needs_division(stream)) {
    LOAD_CONSTANT(e, RDX, 0);
    DIV(e, stream->stride != NO_REG ? program_value(tester, stream->stride)
                                    : nearby(chunk_constant(tester->trace->chunk, step)));
  }
  ALU(e, ALU_CMP, WORD, room, reg(tester->names[ROUNDS]));
  LOAD_IF(e, IF_BELOW, tester->names[ROUNDS], reg(room));
}

// If all of the object is plain, the test of its bounds stands for that of the shadow.
static void emit_bounded_stream(const Tester *tester, const Stream *stream, unsigned number) {
  Emitter *e = tester->e;
  Reg address = tester->names[ADDRESS], room = tester->names[ROOM];
  bool by_index = is_judged_by_index(tester->trace->hot_loop, number);
  if (by_index) {
    LEA(e, address, at(in_register(tester, stream->operand.base, ADDRESS), stream->operand.offset));
    ALU(e, ALU_CMP, WORD, address, thread_local_at(&stream->bounds->start));
    BRANCH(e, IF_NOT_ZERO, tester->failed);
  } else {
    LOAD(e, WORD, address, thread_local_at(&stream->bounds->start));
  }
  emit_room(tester, stream->size, true);
  LOAD(e, WORD, address, thread_local_at(&stream->bounds->size));
  ALU_CONSTANT(e, ALU_SUB, WORD, reg(address), (int32_t)stream->size);
  ALU(e, ALU_CMP, WORD, address, reg(room));
  BRANCH(e, IF_ABOVE, tester->failed);
  if (by_index) SHIFT(e, SHIFT_RIGHT, address, (unsigned)__builtin_ctz(stream->operand.scale));
  STORE(e, WORD, thread_local_at(&last_inside[number]), address);
}

static void emit_counter_limit(const Tester *tester, Reg counter) {
  const Streams *streams = &tester->trace->hot_loop->streams;
  Emitter *e = tester->e;
  Reg limit = tester->names[ROUNDS];
  LEA(e, limit, at(limit, 1));
  if (streams->strides[counter] != NO_REG) IMUL(e, limit, program_value(tester, streams->strides[counter]));
  else if (streams->steps[counter] != 1) IMUL_CONSTANT(e, limit, reg(limit), streams->steps[counter]);
  ALU(e, ALU_ADD, WORD, limit, program_value(tester, counter));
  STORE(e, WORD, thread_local_at(&counter_limit), limit);
}

static const uint8_t *emit_visit(Trace *trace) {
  const uint8_t *start = trace->cold->at;
  emit_exit(trace->cold, (Exit){.kind = EXIT_HOT_LOOP, .pc = trace->block->pc, .loop = trace->hot_loop});
  return start;
}

static void emit_countdown(Emitter *e, const HotLoop *loop, const uint8_t *visit) {
  ALU_CONSTANT(e, ALU_SUB, WORD, nearby(loop->countdown), 1);
  BRANCH(e, IF_LESS, visit);
}

uint8_t *emit_range_tests(Trace *trace) {
  const HotLoop *loop = trace->hot_loop;
  ALU_CONSTANT(trace->hot, ALU_ADD, WORD, nearby(loop->entries), 1);
  if (loop->facts.stage != LOOP_RANGED) return NULL;
  Tester tester = {.trace = trace, .e = trace->hot};
  borrow_registers(&tester);
  const uint8_t *visit = emit_visit(trace);
  tester.failed = trace->cold->at;
  give_back(&tester, trace->cold);
  emit_countdown(trace->cold, loop, visit);
  uint8_t *to_ordinary = BRANCH(trace->cold, ALWAYS, visit);

  LOAD_CONSTANT(tester.e, tester.names[TABLE], (uintptr_t)plain_ranges);
  LOAD_CONSTANT(tester.e, tester.names[ROUNDS], MOST_ROUNDS);
  EACH_STREAM(stream, number, loop) {
    if (stream->bounds) emit_bounded_stream(&tester, stream, number);
    else emit_even_stream(&tester, stream);
  }
  if (counter_of(loop) != NO_REG) emit_counter_limit(&tester, counter_of(loop));
  give_back(&tester, tester.e);
  for (unsigned i = 0; i < trace->loop; i++) {
    unsigned number = loop->streams.of_position[i];
    Position *position = &trace->positions[trace->loop + i];
    position->is_plain = number != NO_STREAM && !is_dropped(loop, number);
    position->is_in_bounds = position->is_plain && loop->streams.list[number].bounds;
  }
  return to_ordinary;
}

void range_tests_end(Trace *trace) {
  for (unsigned i = trace->loop; i < trace->count; i++)
    trace->positions[i].is_plain = trace->positions[i].is_in_bounds = false;
  trace->hot_loop = NULL;
}

// ---- In the loop ----

bool emit_round_count(Trace *trace) {
  const HotLoop *loop = trace->hot_loop;
  if (loop->facts.stage == LOOP_COUNTING) emit_countdown(trace->hot, loop, emit_visit(trace));
  if (loop->facts.stage == LOOP_COUNTING || counter_of(loop) == NO_REG) return false;
  ALU(trace->hot, ALU_CMP, WORD, counter_of(loop), thread_local_at(&counter_limit));
  emit_branch_to(trace->chunk, trace->hot, IF_ZERO, trace->block->pc, PATH_FAST);
  return true;
}

void emit_bounded_stream_test(Trace *trace, unsigned index) {
  if (!trace->positions[index].is_in_bounds) return;
  const Streams *streams = &trace->hot_loop->streams;
  unsigned number = streams->of_position[index - trace->loop];
  for (unsigned earlier = 0; earlier < index - trace->loop; earlier++)
    if (streams->of_position[earlier] == number) return;
  const Stream *stream = &streams->list[number];
  bool by_index = is_judged_by_index(trace->hot_loop, number);
  Spill spill = spill_begin(trace, &trace->positions[index], NEED_FLAGS | (by_index ? 0 : NEED_SCRATCH),
                            registers_in(stream->operand));
  const uint8_t *failed = emit_jump_to_slow_path(trace, &spill);
  if (!by_index) {
    LEA(trace->hot, spill.scratch, stream->operand);
    ALU(trace->hot, ALU_SUB, WORD, spill.scratch, thread_local_at(&stream->bounds->start));
  }
  ALU(trace->hot, ALU_CMP, WORD, by_index ? stream->operand.index : spill.scratch,
      thread_local_at(&last_inside[number]));
  BRANCH(trace->hot, IF_ABOVE, failed);
  spill_restore(trace->hot, &spill);
}
