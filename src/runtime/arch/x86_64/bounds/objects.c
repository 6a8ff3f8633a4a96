// Plans the tests that keep an access inside one object between two definitions of its roots.
#include "base/table.h"
#include "runtime/arch/x86_64/bounds/plan.h"
#include "runtime/arch/x86_64/cache/assembler.h"

enum {
  WORD = 8,
  MAX_SPAN = 4096,
  MAX_SHORT_STEP = 128, // a walk in such steps meets the red zone of any but a tiny heap block
  MAX_STATES_WITH_TABLE = 16,
  UNKNOWN_STEP = INT32_MAX,
};

typedef struct {
  Keyed key;
  CheckState *state;
} SharedState;

// How much each register grows in one round of a loop.
typedef struct {
  uint32_t loop;
  int64_t of[NO_REG];
} Steps;

typedef struct {
  Planner *planner;
  Table states; // by roots
  Steps steps;
} Objects;

// ---- Loops ----

static void find_steps(const Graph *graph, uint32_t loop, Steps *steps) {
  uint8_t copied_from[NO_REG];
  *steps = (Steps){.loop = loop};
  memset(copied_from, NO_REG, sizeof copied_from);
  for (const BasicBlock *block = graph->blocks; block < graph->blocks + graph->block_count; block++) {
    if (block->loop == NO_BLOCK || !loop_holds(graph, loop, (uint32_t)(block - graph->blocks))) continue;
    for (const Node *node = &graph->nodes[block->first]; node < &graph->nodes[block->end]; node++) {
      Sum sum = node->instruction.sum;
      SlotSet written = (is_call(node) ? CALLER_SAVED_SLOTS : node->instruction.writes) & GENERAL_SLOTS;
      FOR_EACH_SLOT(name, written) {
        bool is_sum = name == sum.to && block->loop == loop && steps->of[name] != UNKNOWN_STEP;
        if (is_sum && sum.from != name && copied_from[name] == NO_REG) copied_from[name] = sum.from;
        else steps->of[name] = is_sum && sum.from == name ? steps->of[name] + sum.amount : UNKNOWN_STEP;
      }
    }
  }
  for (Reg name = RAX; name < NO_REG; name++) {
    Reg from = copied_from[name];
    if (from == NO_REG || steps->of[name] == UNKNOWN_STEP) continue;
    if (copied_from[from] == NO_REG) steps->of[name] = steps->of[from];
    else
      steps->of[name] =
          copied_from[from] == name && steps->of[from] != UNKNOWN_STEP ? MAX_SHORT_STEP / WORD : UNKNOWN_STEP;
  }
}

static Range code_around(const Graph *graph, uint32_t block) {
  uint32_t loop = graph->blocks[block].loop, first = block, last = block;
  while (first && (loop_holds(graph, loop, first - 1) || graph->blocks[first - 1].rank == NO_BLOCK)) first--;
  while (last + 1 < graph->block_count &&
         (loop_holds(graph, loop, last + 1) || graph->blocks[last + 1].rank == NO_BLOCK))
    last++;
  uintptr_t start = graph->nodes[graph->blocks[first].first].instruction.pc;
  uintptr_t end = pc_after(&graph->nodes[graph->blocks[last].end - 1].instruction);
  return (Range){start, end > start ? end - start : 0};
}

static void note_walk(Objects *objects, const Node *node, Action *test) {
  const Graph *graph = &objects->planner->graph;
  uint32_t loop = graph->blocks[node->block].loop;
  if (loop == NO_BLOCK || !objects->planner->function->is_optimised) return;
  if (objects->steps.loop != loop) find_steps(graph, loop, &objects->steps);
  Rm operand = test->operand;
  int64_t base = operand.base == NO_REG ? 0 : objects->steps.of[operand.base];
  int64_t index = operand.index == NO_REG ? 0 : objects->steps.of[operand.index];
  int64_t step = base + index * operand.scale, limit = larger(MAX_SHORT_STEP, test->check->span + 2 * WORD);
  if (base == UNKNOWN_STEP || index == UNKNOWN_STEP || step > limit || step < -limit) return;
  test->loop = code_around(graph, node->block);
  test->moves = step;
}

// Whether the instruction can run twice with no new definition of its roots.
static bool repeats(const Graph *graph, const Node *node, const Provenance *address) {
  uint32_t loop = graph->blocks[node->block].loop;
  for (size_t i = 0; i < MAX_ROOTS && address->roots[i] && loop != NO_BLOCK; i++) {
    Root root = address->roots[i];
    if (root_kind(root) != ROOT_ADDRESS && loop_holds(graph, loop, graph->nodes[root_node(root)].block)) return false;
  }
  return loop != NO_BLOCK;
}

// ---- States ----

static void plan_forgetting(Planner *planner, const Provenance *address, CheckState *state) {
  enum { SHORT_CODE = 4096 };
  const Graph *graph = &planner->graph;
  bool at_entry = false;
  for (size_t i = 0; i < MAX_ROOTS && address->roots[i]; i++) {
    Root root = address->roots[i];
    uint32_t node = root_kind(root) == ROOT_ADDRESS ? 0 : root_node(root);
    ActionKind kind = root_kind(root) == ROOT_RESULT ? ACTION_FORGET_RESULT : ACTION_FORGET_MERGED;
    if (!node && kind == ACTION_FORGET_MERGED && at_entry) continue;
    at_entry |= !node && kind == ACTION_FORGET_MERGED;
    plan_action(planner, node, (Action){.kind = kind, .cell = state->cell, .state = state});
  }
  // The ways into a switch's cases and a landing pad are not known, so nothing is assumed of what they bring.
  for (const BasicBlock *block = graph->blocks; block < graph->blocks + graph->block_count; block++) {
    const Instruction *last = &graph->nodes[block->end - 1].instruction;
    Action forget = {.kind = ACTION_FORGET_MERGED, .cell = state->cell, .state = state};
    if (block->is_orphan && block->rank == NO_BLOCK) plan_action(planner, block->first, forget);
    if (last->flow == FLOW_JUMP_INDIRECT && last->operand.base != RIP) plan_action(planner, block->end - 1, forget);
  }
  uintptr_t entry = graph->nodes[0].instruction.pc, end = graph->nodes[graph->node_count - 1].instruction.pc;
  if (end - entry < SHORT_CODE) state->code = (Range){entry, end - entry + 1};
}

// Instructions with the same roots share a cell, unless the compiler may have reached one variable from another's
// address, or from the pointer to a host's frame.
static bool may_share(const Planner *planner, const Provenance *address) {
  const Function *function = planner->function;
  return !planner->graph.has_jump_table && !(function->facts->variables->flags & VARIABLE_NESTED) &&
         (!address->from_variable || !function->is_optimised);
}

static CheckState *state_for(Objects *objects, uint32_t index) {
  Planner *planner = objects->planner;
  const Provenance *address = &planner->facts[index].address;
  uint64_t major = (uint64_t)address->roots[0] << 32 | address->roots[1];
  uint64_t minor = (uint64_t)address->roots[2] << 32 | (may_share(planner, address) ? 0 : index + 1);
  SharedState *shared = table_find(&objects->states, major, minor);
  if (shared) return shared->state;
  CheckState *state =
      planner->graph.has_jump_table && objects->states.count == MAX_STATES_WITH_TABLE ? NULL : check_state_new(true);
  if (!state) return NULL;
  state->is_anchored = address->is_anchored;
  plan_forgetting(planner, address, state);
  shared = table_add_new(&objects->states, sizeof *shared, major, minor);
  return shared->state = state;
}

// ---- Tests ----

static bool has_roots(const Planner *planner, uint32_t index) {
  const Node *node = &planner->graph.nodes[index];
  const Provenance *address = &planner->facts[index].address;
  return is_plain_access(node) && !planner->is_covered[index] && address->kind == ORIGIN_ROOTS && address->roots[0] &&
         node->instruction.operand.base != RIP &&
         (node->instruction.operand.base != NO_REG || node->instruction.operand.index != NO_REG);
}

// Later accesses of the block that differ only in their displacement join the test. Returns the lowest displacement.
static int64_t gather_accesses(Planner *planner, uint32_t index, BoundsCheck *check) {
  const Node *first = &planner->graph.nodes[index],
             *end = &planner->graph.nodes[planner->graph.blocks[first->block].end];
  Rm operand = first->instruction.operand;
  int64_t lowest = 0;
  for (const Node *node = first; node < end && !is_call(node) && node - first < MAX_SPAN / WORD; node++) {
    uint32_t other = (uint32_t)(node - planner->graph.nodes);
    Rm own = node->instruction.operand;
    int64_t offset = own.offset - operand.offset;
    bool joins = has_roots(planner, other) && own.base == operand.base && own.index == operand.index &&
                 (own.index == NO_REG || own.scale == operand.scale) && offset > -MAX_SPAN && offset < MAX_SPAN &&
                 (!offset || may_share(planner, &planner->facts[index].address));
    if (joins) {
      check_add_access(check, node, offset);
      lowest = smaller(lowest, offset);
      planner->is_covered[other] = true;
    }
    if (node->instruction.writes & (SLOT(operand.base) | SLOT(operand.index)) & 0xffff) break;
  }
  for (size_t i = 0; i < check->access_count; i++) check->accesses[i].offset -= (int32_t)lowest;
  check->span -= (uint32_t)lowest;
  return lowest;
}

// An access that runs once in a call can only be seen to straddle an object's end: a copy that the compiler has
// expanded, or a result that is stored through an argument.
static bool is_worth_probing(const Planner *planner, uint32_t index, const BoundsCheck *check) {
  const Provenance *address = &planner->facts[index].address;
  const Node *node = &planner->graph.nodes[index];
  bool is_argument =
      root_kind(address->roots[0]) == ROOT_MERGE && !root_node(address->roots[0]) && !address->has_offset;
  return (is_argument && node->writes_memory && check->span >= WORD && !node->instruction.operand.offset) ||
         (!planner->function->is_optimised && check->span > WORD);
}

static void plan_access(Objects *objects, uint32_t index) {
  Planner *planner = objects->planner;
  const Node *node = &planner->graph.nodes[index];
  const Provenance *address = &planner->facts[index].address;
  BoundsCheck check = {.kind = CHECK_OBJECT, .function = planner->function};
  Rm operand = shifted(node->instruction.operand, gather_accesses(planner, index, &check));
  // Unoptimised code keeps an element's address in a register, so a fixed displacement says that it does not move.
  bool may_move = planner->function->is_optimised || address->has_offset ||
                  planner->facts[index].address.from_variable || node->instruction.operand.offset == 0;
  if (repeats(&planner->graph, node, address) && may_move) {
    check.state = state_for(objects, index);
  } else if (is_worth_probing(planner, index, &check)) {
    check.state = check_state_new(false);
    check.state->is_probe = true;
  }
  Action *test = fits_int32(operand.offset) ? plan_test(planner, index, check, operand) : NULL;
  if (!test) rs_private_free(check.accesses);
  else if (test->cell) note_walk(objects, node, test);
}

static void plan_string(Planner *planner, uint32_t index, Reg pointer, uint16_t width) {
  BoundsCheck check = {.kind = CHECK_STRING, .state = check_state_new(false), .access_count = 1};
  check.accesses = NEW(CheckedAccess, 1);
  *check.accesses = (CheckedAccess){planner->graph.nodes[index].instruction.pc, 0, width, width, pointer == RDI};
  plan_test(planner, index, check, at(pointer, 0));
}

void plan_objects(Planner *planner) {
  Objects objects = {.planner = planner, .steps.loop = NO_BLOCK};
  for (uint32_t index = 0; index < planner->graph.node_count; index++) {
    const Node *node = &planner->graph.nodes[index];
    if (planner->graph.blocks[node->block].rank == NO_BLOCK) continue;
    if (has_roots(planner, index)) plan_access(&objects, index);
    bool moves = node->mnemonic == M(MOVSB) || node->mnemonic == M(MOVSD) || node->mnemonic == M(MOVSQ);
    bool fills = node->mnemonic == M(STOSB) || node->mnemonic == M(STOSD) || node->mnemonic == M(STOSQ);
    if (!node->is_repeated || node->instruction.access != ACCESS_IRREGULAR) continue;
    if (moves) plan_string(planner, index, RSI, node->instruction.size);
    if (moves || fills) plan_string(planner, index, RDI, node->instruction.size);
  }
  table_free(&objects.states);
}
