#include "runtime/arch/x86_64/bounds/roots.h"
#include "runtime/bounds/affine.h"

enum { WORD = 8, MAX_PASSES = 24, MAX_PLACES = 256, MIN_PLACES = 32, MAX_STATE = 1 << 19 };

// A place is a register, or a slot of the frame. A value of ORIGIN_FRAME keeps a FrameAddress in its roots.
typedef struct {
  bool is_aligned; // the offset counts from where the stack pointer was aligned, not from the CFA
  int32_t offset;
} FrameAddress;

typedef struct {
  FrameAddress at;
  bool survives_calls; // it is a variable of its own, and not part of a temporary that a callee may know
  bool has_escaped;
} Slot;

typedef struct {
  const Graph *graph;
  const Function *function;
  NodeFacts *facts;
  size_t places, slot_count; // the room in a state; registers come first
  Slot slots[MAX_PLACES];
  Provenance *after;     // a state for each block
  Provenance *before;    // likewise, but kept only for headers of loops
  bool *merges;          // for each block and place: a back edge brings another value
  int32_t lowest_escape; // compilers spill below all variables whose address they take
  bool has_changed;
  // The instruction being followed.
  Provenance *state;
  uint32_t index;
  const Node *node;
} Analysis;

static const Provenance NUMBER = {.kind = ORIGIN_ROOTS};

static Provenance in_frame(FrameAddress at) {
  return (Provenance){{at.is_aligned, (Root)at.offset}, .kind = ORIGIN_FRAME};
}
static FrameAddress frame_address(Provenance value, int64_t by) {
  return (FrameAddress){value.roots[0], (int32_t)(value.roots[1] + (uint32_t)by)};
}
static bool is_number(Provenance value) { return value.kind == ORIGIN_ROOTS && !value.roots[0]; }
static bool are_same(const Provenance *a, const Provenance *b) {
  return a->kind == b->kind && a->roots[0] == b->roots[0] && a->roots[1] == b->roots[1] && a->roots[2] == b->roots[2];
}

static Provenance rooted(RootKind kind, uint32_t node, size_t place) {
  return (Provenance){{node << (PLACE_BITS + 2) | (uint32_t)place << 2 | kind},
                      .kind = ORIGIN_ROOTS,
                      .from_variable = kind == ROOT_ADDRESS,
                      .is_anchored = kind == ROOT_ADDRESS};
}

static Provenance result(const Analysis *analysis, size_t place) { return rooted(ROOT_RESULT, analysis->index, place); }
static Provenance variable_address(const Analysis *analysis) { return rooted(ROOT_ADDRESS, analysis->index, 0); }
static Provenance local_address(const Analysis *analysis) { return rooted(ROOT_ADDRESS, analysis->index, 1); }

static void note_lowest_escape(Analysis *analysis, FrameAddress at) {
  if (at.offset < analysis->lowest_escape) analysis->lowest_escape = at.offset, analysis->has_changed = true;
}

static Provenance sum(Analysis *analysis, Provenance a, Provenance b) {
  if (a.kind == ORIGIN_FRAME || b.kind == ORIGIN_FRAME)
    note_lowest_escape(analysis, frame_address(a.kind == ORIGIN_FRAME ? a : b, 0));
  if (a.kind == ORIGIN_FRAME) a = local_address(analysis);
  if (b.kind == ORIGIN_FRAME) b = local_address(analysis);
  Provenance total = {.kind = ORIGIN_ROOTS,
                      .from_variable = a.from_variable || b.from_variable,
                      .is_anchored = a.is_anchored || b.is_anchored,
                      .has_offset = true};
  if (!a.kind || !b.kind) return (Provenance){0};
  for (size_t i = 0, j = 0, count = 0;; count++) {
    Root left = i < MAX_ROOTS ? a.roots[i] : 0, right = j < MAX_ROOTS ? b.roots[j] : 0;
    if (!left && !right) return total;
    if (count == MAX_ROOTS) return (Provenance){0};
    total.roots[count] = left && (!right || left < right) ? left : right;
    i += total.roots[count] == left;
    j += total.roots[count] == right;
  }
}

static bool is_static_address(const Analysis *analysis, int64_t value) {
  const Module *module = analysis->function->module;
  return range_holds(module->span, (uintptr_t)value) && !module->load_bias;
}

// ---- Slots ----

static bool overlaps(const Slot *slot, FrameAddress at, int64_t size) {
  return slot->at.is_aligned == at.is_aligned && slot->at.offset < at.offset + size &&
         at.offset < slot->at.offset + WORD;
}

// A Fortran routine's variables may be changed by the routines that it contains.
static Slot new_slot(const Function *function, FrameAddress at) {
  Slot slot = {.at = at};
  EACH_VARIABLE(variable, function->facts) {
    int64_t start, size = variable->at.indirect ? WORD : variable->size;
    if (!offset_from_cfa(variable->at, &start) || !overlaps(&slot, (FrameAddress){false, (int32_t)start}, size))
      continue;
    slot.has_escaped |= size > WORD || variable->flags & VARIABLE_OPEN_ENDED;
    slot.survives_calls = variable->at.indirect || function->facts->type.language != LANGUAGE_FORTRAN;
  }
  return slot;
}

// Returns its place, or 0 if it is not followed.
static size_t slot_at(Analysis *analysis, FrameAddress at, bool may_add) {
  size_t i = 0;
  while (i < analysis->slot_count &&
         (analysis->slots[i].at.offset != at.offset || !overlaps(&analysis->slots[i], at, 1)))
    i++;
  if (i == analysis->slot_count) {
    if (!may_add || NO_REG + i == analysis->places) return 0;
    analysis->slots[analysis->slot_count++] = new_slot(analysis->function, at);
    analysis->has_changed = true;
  }
  return analysis->slots[i].has_escaped ? 0 : NO_REG + i;
}

static void note_escape(Analysis *analysis, FrameAddress at) {
  size_t place = slot_at(analysis, at, false);
  note_lowest_escape(analysis, at);
  if (place) analysis->slots[place - NO_REG].has_escaped = analysis->has_changed = true;
}

static void store(Analysis *analysis, FrameAddress at, size_t size, Provenance value) {
  for (size_t i = 0; i < analysis->slot_count; i++)
    if (overlaps(&analysis->slots[i], at, (int64_t)size)) analysis->state[NO_REG + i] = (Provenance){0};
  size_t place = size == WORD && value.kind == ORIGIN_ROOTS ? slot_at(analysis, at, true) : 0;
  if (place) analysis->state[place] = value;
}

// ---- Instructions ----

static Provenance address_of(Analysis *analysis, Rm operand) {
  if (operand.segment) return (Provenance){0};
  if (operand.base == RIP) return variable_address(analysis);
  Provenance address = operand.base == NO_REG ? NUMBER : analysis->state[operand.base];
  if (address.kind == ORIGIN_FRAME && operand.index == NO_REG) return in_frame(frame_address(address, operand.offset));
  if (operand.index != NO_REG) {
    bool is_scaled = operand.scale > 1 || operand.index == operand.base;
    address = sum(analysis, address, is_scaled ? NUMBER : analysis->state[operand.index]);
  }
  return is_static_address(analysis, operand.offset) ? sum(analysis, address, variable_address(analysis)) : address;
}

// A word from the GOT, like any that names static memory, is taken to be the address of a variable.
static Provenance loaded(Analysis *analysis) {
  const Provenance *address = &analysis->facts[analysis->index].address;
  const Rm *operand = &analysis->node->instruction.operand;
  size_t place = address->kind == ORIGIN_FRAME ? slot_at(analysis, frame_address(*address, 0), false) : 0;
  if (place && analysis->state[place].kind) return analysis->state[place];
  Provenance value = result(analysis, NO_REG);
  if (place) analysis->state[place] = value;
  uintptr_t word;
  if (operand->base == RIP && copy_from_program(&word, (uintptr_t)operand->offset, WORD) == WORD && module_at(word))
    value.is_anchored = true;
  return value;
}

// An offset from a table, added with no scale, is a relative pointer and may lead to any object. So it is a root.
static Provenance loaded_narrow(const Analysis *analysis, size_t size) {
  const Provenance *address = &analysis->facts[analysis->index].address;
  if (size == 1 || address->kind == ORIGIN_FRAME || analysis->node->instruction.operand.base == RIP) return NUMBER;
  Provenance value = result(analysis, NO_REG);
  value.is_narrow = true;
  return value;
}

static Provenance value_of(Analysis *analysis, Operand operand) {
  if (operand.kind == OPERAND_CONSTANT)
    return is_static_address(analysis, analysis->node->constant) ? variable_address(analysis) : NUMBER;
  if (operand.kind == OPERAND_OTHER) return operand.size == 4 ? NUMBER : (Provenance){0};
  if (operand.size == WORD) return operand.kind == OPERAND_MEMORY ? loaded(analysis) : analysis->state[operand.name];
  if (operand.kind == OPERAND_MEMORY) return loaded_narrow(analysis, operand.size);
  const Provenance *value = &analysis->state[operand.name];
  bool is_low_address = operand.size == 4 && value->from_variable && !analysis->function->module->load_bias;
  return is_low_address || value->is_narrow ? *value : NUMBER;
}

// Outside a loop, the compiler may step from one variable's address to another's.
static Provenance shifted_by(const Analysis *analysis, Provenance value, int64_t amount) {
  if (value.kind == ORIGIN_FRAME) return in_frame(frame_address(value, amount));
  bool in_loop = analysis->graph->blocks[analysis->node->block].loop != NO_BLOCK;
  bool is_bare_address = root_kind(value.roots[0]) == ROOT_ADDRESS && !value.roots[1];
  if (!is_bare_address || in_loop || !analysis->function->is_optimised) return value;
  Provenance other = rooted(ROOT_ADDRESS, analysis->index, root_is_in_frame(value.roots[0]));
  other.has_offset = value.has_offset;
  return other;
}

// clang subtracts the size from a copy of the stack pointer.
static bool allocates(const Analysis *analysis) {
  const Node *node = analysis->node, *first = &analysis->graph->nodes[analysis->graph->blocks[node->block].first];
  if (node->operands[0].kind != OPERAND_REGISTER) return false;
  Reg name = node->operands[0].name;
  while (node-- > first)
    if (node->instruction.writes & SLOT(name))
      return node->instruction.sum.to == name && node->instruction.sum.from == RSP;
  return false;
}

// Unknown for a value that is a root of its own.
static Provenance computed(Analysis *analysis) {
  const Node *node = analysis->node;
  Operand to = node->operands[0], from = node->operands[1];
  bool is_constant = from.kind == OPERAND_CONSTANT && !is_static_address(analysis, node->constant);
  if (to.size != WORD && node->mnemonic != M(MOV) && node->mnemonic != M(MOVZX)) {
    bool may_be_address =
        from.kind == OPERAND_REGISTER && !(is_number(value_of(analysis, from)) && is_number(value_of(analysis, to)));
    return may_be_address ? (Provenance){0} : NUMBER;
  }
  switch (node->mnemonic) {
  case M(MOV): return value_of(analysis, from);
  case M(LEA): return analysis->facts[analysis->index].address;
  case M(INC): return value_of(analysis, to);
  case M(DEC): return value_of(analysis, to);
  case M(ADD):
    if (is_constant) return shifted_by(analysis, value_of(analysis, to), node->constant);
    return sum(analysis, value_of(analysis, to), value_of(analysis, from));
  case M(SUB):
    if (is_constant) return shifted_by(analysis, value_of(analysis, to), -node->constant);
    if (to.name == RSP || allocates(analysis) || !is_number(value_of(analysis, from))) return (Provenance){0};
    return sum(analysis, value_of(analysis, to), NUMBER);
  case M(SHL):
    return analysis->index && node[-1].mnemonic == M(SHR) ? (Provenance){0} : NUMBER; // which aligns a pointer
  case M(IMUL): return NUMBER;
  case M(MOVSX):
  case M(MOVSXD):
  case M(MOVZX): return value_of(analysis, from).is_narrow ? value_of(analysis, from) : NUMBER;
  case M(AND):
    if (to.name == RSP && analysis->state[RSP].kind == ORIGIN_FRAME && !analysis->state[RSP].roots[0])
      return in_frame((FrameAddress){true, 0});
    __attribute__((fallthrough));
  default: break;
  }
  bool is_of_numbers = is_number(value_of(analysis, to)) && node->instruction.reads & SLOT(to.name) &&
                       (!from.size || is_number(value_of(analysis, from))) && from.kind != OPERAND_MEMORY &&
                       node->mnemonic != M(XCHG);
  return is_of_numbers && to.kind == OPERAND_REGISTER ? NUMBER : (Provenance){0};
}

static bool sets_frame_pointer(const Analysis *analysis) {
  const Node *node = analysis->node;
  if (node->mnemonic != M(MOV) || node->operands[0].name != RBP || node->operands[1].name != RSP) return false;
  while (node > analysis->graph->nodes && (--node)->instruction.stack == STACK_UNCHANGED) continue;
  return node->mnemonic == M(PUSH) && is_register(node->operands[0], WORD) && node->operands[0].name == RBP;
}

static void follow_call(Analysis *analysis) {
  FOR_EACH_SLOT(name, CALLER_SAVED_SLOTS & GENERAL_SLOTS) analysis->state[name] = result(analysis, name);
  for (size_t i = 0; i < analysis->slot_count; i++) {
    const Slot *slot = &analysis->slots[i];
    bool is_spill =
        analysis->function->is_optimised && !slot->at.is_aligned && slot->at.offset < analysis->lowest_escape;
    if (!slot->survives_calls && !is_spill) analysis->state[NO_REG + i] = (Provenance){0};
  }
}

static void follow_instruction(Analysis *analysis) {
  const Node *node = analysis->node;
  const Instruction *instruction = &node->instruction;
  Provenance *state = analysis->state, sp = state[RSP];
  NodeFacts *facts = &analysis->facts[analysis->index];
  Operand to = node->operands[0];
  bool has_operand = instruction->size || node->mnemonic == M(LEA);
  *facts = (NodeFacts){.has_fixed_sp = sp.kind == ORIGIN_FRAME,
                       .has_frame_pointer = state[RBP].kind == ORIGIN_FRAME,
                       .sp = (int32_t)sp.roots[1]};
  if (has_operand) facts->address = address_of(analysis, instruction->operand);
  if (instruction->flow == FLOW_NOTHING) return;
  if (is_call(node)) {
    follow_call(analysis);
    return;
  }
  bool writes_first = to.kind == OPERAND_REGISTER ? instruction->writes & SLOT(to.name) : node->writes_memory;
  Provenance value = writes_first && to.kind && instruction->stack != STACK_POP ? computed(analysis) : (Provenance){0};
  if (value.kind == ORIGIN_FRAME && to.name != RSP && !sets_frame_pointer(analysis)) {
    note_escape(analysis, frame_address(value, 0));
    value = local_address(analysis);
  }
  if (node->writes_memory && facts->address.kind == ORIGIN_FRAME)
    store(analysis, frame_address(facts->address, 0), instruction->size, value);
  if (instruction->stack == STACK_PUSH && sp.kind == ORIGIN_FRAME)
    store(analysis, frame_address(sp, -WORD), WORD, (Provenance){0});

  if (node->mnemonic == M(CDQE) && state[RAX].is_narrow) return;
  Provenance sp_source = instruction->sum.to == RSP ? state[instruction->sum.from] : (Provenance){0};
  bool widens = node->mnemonic == M(CDQE) || node->mnemonic == M(CDQ) || node->mnemonic == M(CQO) ||
                node->mnemonic == M(CWDE) || (to.size && to.size < WORD && !is_register(to, 4));
  FOR_EACH_SLOT(name, instruction->writes & 0xffff) state[name] = widens ? NUMBER : result(analysis, name);
  if (to.kind == OPERAND_REGISTER && writes_first && value.kind) state[to.name] = value;
  if (instruction->sum.to == RSP && sp_source.kind)
    state[RSP] = shifted_by(analysis, sp_source, instruction->sum.amount);
}

// ---- Blocks ----

static Provenance merged(const BasicBlock *block, size_t place, Provenance first, Provenance second) {
  if (place >= NO_REG && (!first.kind || !second.kind)) return (Provenance){0};
  Provenance merge = rooted(ROOT_MERGE, block->first, place);
  merge.from_variable = first.from_variable || second.from_variable || first.kind == ORIGIN_FRAME;
  return merge;
}

static void enter_block(Analysis *analysis, uint32_t index) {
  const BasicBlock *block = &analysis->graph->blocks[index];
  Provenance *state = analysis->state;
  size_t places = NO_REG + analysis->slot_count;
  bool is_first = true;
  memset(state, 0, analysis->places * sizeof *state);
  for (Reg name = RAX; !index && name < NO_REG; name++) state[name] = rooted(ROOT_MERGE, 0, name);
  if (!index) state[RSP] = in_frame((FrameAddress){false, RETURN_ADDRESS_OFFSET});
  for (uint32_t i = 0; i < block->predecessor_count; i++) {
    if (analysis->graph->blocks[block->predecessors[i]].rank >= block->rank) continue;
    const Provenance *other = &analysis->after[block->predecessors[i] * analysis->places];
    for (size_t place = 0; place < places; place++)
      if (is_first) state[place] = other[place];
      else if (!are_same(&state[place], &other[place])) state[place] = merged(block, place, state[place], other[place]);
    is_first = false;
  }
  if (block->loop != index) return;
  for (size_t place = 0; place < places; place++) {
    if (!analysis->merges[index * analysis->places + place]) continue;
    state[place] = merged(block, place, state[place], state[place]);
    state[place].from_variable = state[place].kind; // the back edge may bring anything
  }
  memcpy(&analysis->before[index * analysis->places], state, analysis->places * sizeof *state);
}

static void follow_back_edges(Analysis *analysis, uint32_t index) {
  const BasicBlock *block = &analysis->graph->blocks[index];
  for (uint32_t i = 0; i < block->successor_count; i++) {
    if (analysis->graph->blocks[block->successors[i]].rank > block->rank) continue;
    size_t header = block->successors[i] * analysis->places;
    for (size_t place = 0; place < NO_REG + analysis->slot_count; place++) {
      const Provenance *assumed = &analysis->before[header + place];
      if (assumed->kind && !analysis->merges[header + place] && !are_same(assumed, &analysis->state[place]))
        analysis->merges[header + place] = analysis->has_changed = true;
    }
  }
}

// Each pass assumes that loops keep their roots, unless an earlier pass has seen otherwise.
static void make_pass(Analysis *analysis) {
  const Graph *graph = analysis->graph;
  analysis->has_changed = false;
  for (uint32_t rank = 0; rank < graph->order_count; rank++) {
    uint32_t index = graph->order[rank];
    analysis->state = &analysis->after[index * analysis->places];
    enter_block(analysis, index);
    for (analysis->index = graph->blocks[index].first; analysis->index < graph->blocks[index].end; analysis->index++) {
      analysis->node = &graph->nodes[analysis->index];
      follow_instruction(analysis);
    }
    follow_back_edges(analysis, index);
  }
}

NodeFacts *follow_roots(const Graph *graph, const Function *function) {
  size_t stores = 0;
  for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
    stores += node->writes_memory && node->instruction.size == WORD && node->operands[1].kind &&
              (node->instruction.operand.base == RSP || node->instruction.operand.base == RBP);
  size_t room = max_size(min_size(MAX_STATE / graph->block_count, MAX_PLACES), MIN_PLACES);
  Analysis analysis = {.graph = graph, .function = function, .places = min_size(NO_REG + stores, room)};
  size_t values = graph->block_count * analysis.places;
  analysis.facts = NEW(NodeFacts, graph->node_count);
  analysis.after = NEW(Provenance, 2 * values);
  analysis.before = analysis.after + values;
  analysis.merges = NEW(bool, values);
  int passes = 0;
  do make_pass(&analysis);
  while (analysis.has_changed && ++passes < MAX_PASSES);
  rs_private_free(analysis.after);
  rs_private_free(analysis.merges);
  if (!analysis.has_changed) return analysis.facts;
  rs_private_free(analysis.facts);
  return NULL;
}
