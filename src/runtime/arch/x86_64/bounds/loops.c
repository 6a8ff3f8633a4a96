#include "runtime/arch/x86_64/bounds/loops.h"
#include "runtime/arch/x86_64/cache/assembler.h"

enum { MAX_CONSTANT = 1 << 24, MAX_EXTENT_HOISTED = 4096, MAX_WORK = 1 << 22, NO_NODE = UINT32_MAX };

// A register holds what `origin` held as the round began, plus `offset`, plus the register `stride` if there is one.
typedef struct {
  uint8_t origin, stride; // the origin is NO_REG for any other value
  int32_t offset;
} Value;
static const Value UNKNOWN = {NO_REG, NO_REG, 0};

typedef struct {
  const Graph *graph;
  Induction *inductions;
  uint32_t header;
  Value values[NO_REG], at_end[NO_REG];
  // The comparison that ends the loop.
  uint32_t comparison;
  Value counted;
  Distance distance;
  bool runs_on_when_equal;
} Loop;

// ---- Registers ----

static Value plus(Value value, int64_t amount) {
  amount += value.offset;
  return amount > -MAX_CONSTANT && amount < MAX_CONSTANT ? (Value){value.origin, value.stride, (int32_t)amount}
                                                         : UNKNOWN;
}

// A counter of 32 bits is taken not to wrap.
static Value computed(const Loop *loop, const Node *node) {
  Operand to = node->operands[0], from = node->operands[1];
  Rm operand = node->instruction.operand;
  Value old = loop->values[to.name];
  bool is_constant = from.kind == OPERAND_CONSTANT, is_copy = from.kind == OPERAND_REGISTER && from.size >= 4;
  switch (to.size >= 4 ? node->mnemonic : M(INVALID)) {
  case M(INC): return plus(old, 1);
  case M(DEC): return plus(old, -1);
  case M(SUB): return is_constant ? plus(old, -node->constant) : UNKNOWN;
  case M(ADD):
    if (is_constant) return plus(old, node->constant);
    return is_register(from, 8) && old.stride == NO_REG ? (Value){old.origin, from.name, old.offset} : UNKNOWN;
  case M(MOV):
  case M(MOVSXD): return is_copy ? loop->values[from.name] : UNKNOWN;
  case M(LEA):
    return operand.base < NO_REG && operand.index == NO_REG ? plus(loop->values[operand.base], operand.offset)
                                                            : UNKNOWN;
  default: return UNKNOWN;
  }
}

static void follow_instruction(Loop *loop, const Node *node) {
  Operand to = node->operands[0];
  SlotSet written = (is_call(node) ? CALLER_SAVED_SLOTS : node->instruction.writes) & GENERAL_SLOTS;
  bool is_own = loop->graph->blocks[node->block].loop == loop->header && to.kind == OPERAND_REGISTER;
  Value value = is_own && !is_call(node) ? computed(loop, node) : UNKNOWN;
  FOR_EACH_SLOT(name, written) loop->values[name] = is_own && name == to.name ? value : UNKNOWN;
}

// The blocks are taken as one straight line.
static void follow_round(Loop *loop, void (*visit)(Loop *, const Node *)) {
  const Graph *graph = loop->graph;
  for (Reg name = RAX; name < NO_REG; name++) loop->values[name] = (Value){name, NO_REG, 0};
  for (uint32_t rank = graph->blocks[loop->header].rank; rank < graph->order_count; rank++) {
    const BasicBlock *block = &graph->blocks[graph->order[rank]];
    if (!loop_holds(graph, loop->header, graph->order[rank])) continue;
    for (const Node *node = &graph->nodes[block->first]; node < &graph->nodes[block->end]; node++) {
      if (visit) visit(loop, node);
      follow_instruction(loop, node);
    }
  }
}

static bool is_invariant(const Loop *loop, Reg name) {
  return name >= NO_REG ||
         (loop->at_end[name].origin == name && !loop->at_end[name].offset && loop->at_end[name].stride == NO_REG);
}

// What each round adds to the value.
static Value step_of(const Loop *loop, Value value) {
  if (value.origin == NO_REG) return UNKNOWN;
  Value step = loop->at_end[value.origin];
  return step.origin == value.origin && is_invariant(loop, step.stride) ? step : UNKNOWN;
}

// ---- The count ----

static bool is_counter(const Loop *loop, Operand operand) {
  Value value = operand.kind == OPERAND_REGISTER ? loop->values[operand.name] : UNKNOWN, step = step_of(loop, value);
  return operand.size >= 4 && step.offset && step.stride == NO_REG;
}

static bool take_limit(Loop *loop, const Node *node, Operand limit) {
  Rm slot = node->instruction.operand;
  loop->distance.limit = limit.kind == OPERAND_CONSTANT ? at(NO_REG, node->constant)
                         : limit.kind == OPERAND_MEMORY ? slot
                                                        : reg(limit.name);
  if (limit.kind == OPERAND_MEMORY) return slot.base == RSP && slot.index == NO_REG && !slot.segment;
  return limit.kind == OPERAND_CONSTANT || (limit.kind == OPERAND_REGISTER && is_invariant(loop, limit.name));
}

// The condition on which the loop goes on, if `node` sets the flags for a branch out of it; else -1.
static int condition_after(const Loop *loop, const Node *node) {
  const Graph *graph = loop->graph;
  const BasicBlock *block = &graph->blocks[node->block];
  const Node *last = &graph->nodes[block->end - 1];
  if (block->loop != loop->header || last->instruction.flow != FLOW_BRANCH || block->successor_count != 2 ||
      !node->instruction.flags_killed)
    return -1;
  for (const Node *later = node + 1; later < last; later++)
    if (later->instruction.flags_killed) return -1;
  bool falls_out = !loop_holds(graph, loop->header, block->successors[0]);
  return falls_out == loop_holds(graph, loop->header, block->successors[1]) ? last->instruction.condition ^ !falls_out
                                                                            : -1;
}

static void note_comparison(Loop *loop, const Node *node) {
  int condition = condition_after(loop, node);
  Operand first = node->operands[0], second = node->operands[1];
  bool is_strict = condition == IF_NOT_ZERO || condition == IF_BELOW || condition == IF_ABOVE || condition == IF_LESS ||
                   condition == IF_GREATER;
  bool is_inclusive =
      condition == IF_NOT_BELOW || condition == IF_NOT_ABOVE || condition == IF_NOT_LESS || condition == IF_NOT_GREATER;
  if (loop->comparison != NO_NODE || !(is_strict || is_inclusive)) return;
  if (node->mnemonic == M(CMP)) {
    Operand counter = is_counter(loop, first) ? first : second;
    if (!is_counter(loop, counter) || !take_limit(loop, node, is_counter(loop, first) ? second : first)) return;
    loop->counted = loop->values[counter.name];
  } else { // a count that runs to zero
    if (!is_counter(loop, first) || (loop->counted = computed(loop, node)).origin == NO_REG) return;
    loop->distance.limit = at(NO_REG, 0);
  }
  loop->comparison = (uint32_t)(node - loop->graph->nodes);
  loop->distance.size = first.size;
  loop->runs_on_when_equal = is_inclusive;
}

// From a place where the counter's own register holds `counter`.
static bool find_distance(const Loop *loop, const Node *access, Value step, Value counter, Distance *distance) {
  if (loop->comparison == NO_NODE || counter.origin != loop->counted.origin) return false;
  int32_t tick = loop->at_end[counter.origin].offset, amount = step.offset;
  const Node *comparison = &loop->graph->nodes[loop->comparison];
  bool comes_after = access->block != comparison->block &&
                     loop->graph->blocks[access->block].rank > loop->graph->blocks[comparison->block].rank;
  *distance = loop->distance;
  distance->counter = counter.origin;
  distance->bias = counter.offset - loop->counted.offset + (loop->runs_on_when_equal - comes_after) * tick;
  distance->ratio = amount / tick;
  distance->stride = step.stride;
  return amount % tick == 0;
}

// ---- Addresses ----

// The step's offset is a factor if it has a stride. Returns false unless both registers change evenly.
static bool express_at_header(const Loop *loop, Rm *operand, Value *step, bool *is_exact) {
  uint8_t *names[] = {&operand->base, &operand->index};
  *step = (Value){RAX, NO_REG, 0};
  *is_exact = true;
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    if (*names[i] >= NO_REG) continue;
    int32_t scale = i ? operand->scale : 1;
    Value value = loop->values[*names[i]], own = step_of(loop, value);
    bool moves = own.offset || own.stride != NO_REG, has_stride = own.stride != NO_REG || step->stride != NO_REG;
    if (own.origin == NO_REG || (moves && has_stride && (step->offset || own.offset))) return false;
    step->offset += (own.stride != NO_REG ? 1 : own.offset) * scale;
    if (own.stride != NO_REG) step->stride = own.stride;
    *names[i] = value.origin;
    operand->offset += (int64_t)value.offset * scale;
    *is_exact &= value.stride == NO_REG;
  }
  return operand->index != RSP && fits_int32(operand->offset);
}

static bool describe(const Loop *loop, const Node *node, Rm operand, Induction *induction) {
  Value step;
  bool is_exact;
  if (!express_at_header(loop, &operand, &step, &is_exact) || !is_exact) return false;
  *induction = (Induction){.loop = loop->header,
                           .at_header = operand,
                           .step = step.offset,
                           .moves = step.offset,
                           .has_constant_step = step.stride == NO_REG};
  Reg counter = loop->counted.origin;
  if (!step.offset || loop->comparison == NO_NODE) return true;
  induction->is_counted = find_distance(loop, node, step, loop->values[counter], &induction->distance);
  induction->is_counted_at_header =
      find_distance(loop, node, step, (Value){counter, NO_REG, 0}, &induction->distance_at_header);
  return true;
}

static bool find_first_count(const Graph *graph, uint32_t header, Reg counter, int64_t *count) {
  const BasicBlock *block = &graph->blocks[header];
  if (block->predecessor_count != 2) return false;
  block = &graph->blocks[block->predecessors[loop_holds(graph, header, block->predecessors[0])]];
  for (const Node *node = &graph->nodes[block->end]; node-- > &graph->nodes[block->first] && !is_call(node);) {
    if (!(node->instruction.writes & SLOT(counter))) continue;
    Operand from = node->operands[1];
    *count = node->mnemonic == M(MOV) ? node->constant : 0;
    return node->mnemonic == M(MOV) ? from.kind == OPERAND_CONSTANT : node->mnemonic == M(XOR) && from.name == counter;
  }
  return false;
}

// A loop with a short, constant count is to the loop around it what one wide access would be.
static void hoist(const Loop *loop, const Node *node, Induction *inner) {
  const Distance *distance = &inner->distance_at_header;
  int64_t first;
  if (!inner->is_counted_at_header || !inner->has_constant_step || distance->limit.base != NO_REG ||
      !find_first_count(loop->graph, inner->loop, distance->counter, &first))
    return;
  int64_t extent = (distance->limit.offset - first + distance->bias) * distance->ratio;
  Rm operand = inner->at_header;
  if (operand.base == distance->counter) operand.base = NO_REG, operand.offset += first;
  if (operand.index == distance->counter) operand.index = NO_REG, operand.offset += first * operand.scale;
  Induction outer;
  if (extent < 0 || extent > MAX_EXTENT_HOISTED || !describe(loop, node, operand, &outer)) return;
  outer.extent = (uint32_t)extent;
  outer.moves = true;
  *inner = outer;
}

static void note_access(Loop *loop, const Node *node) {
  const Graph *graph = loop->graph;
  Induction *induction = &loop->inductions[node - graph->nodes];
  uint32_t own = graph->blocks[node->block].loop;
  if (!is_plain_access(node)) return;
  if (own == loop->header) describe(loop, node, node->instruction.operand, induction);
  else if (induction->loop == own && graph->blocks[own].parent == loop->header) hoist(loop, node, induction);
}

Induction *find_inductions(const Graph *graph) {
  Induction *inductions = NEW(Induction, graph->node_count);
  for (uint32_t i = 0; i < graph->node_count; i++) inductions[i].loop = NO_BLOCK;
  size_t work = 0;
  for (uint32_t rank = graph->order_count; rank-- > 0 && work < MAX_WORK;) { // inner loops first
    Loop loop = {graph, inductions, graph->order[rank], .comparison = NO_NODE};
    if (graph->blocks[loop.header].loop != loop.header) continue;
    work += graph->order_count - rank;
    follow_round(&loop, NULL);
    memcpy(loop.at_end, loop.values, sizeof loop.values);
    follow_round(&loop, note_comparison);
    follow_round(&loop, note_access);
  }
  return inductions;
}

// Blocks that the compiler has moved out of line are left out.
Range code_of_loop(const Graph *graph, uint32_t loop) {
  uint32_t first = loop, last = loop;
  while (first && (loop_holds(graph, loop, first - 1) || graph->blocks[first - 1].rank == NO_BLOCK)) first--;
  while (last + 1 < graph->block_count &&
         (loop_holds(graph, loop, last + 1) || graph->blocks[last + 1].rank == NO_BLOCK))
    last++;
  uintptr_t start = graph->nodes[graph->blocks[first].first].instruction.pc;
  uintptr_t end = pc_after(&graph->nodes[graph->blocks[last].end - 1].instruction);
  return (Range){start, end > start ? end - start : 0};
}
