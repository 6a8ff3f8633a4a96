// Plans the tests that keep an access inside one object between two definitions of its roots.
#include "base/table.h"
#include "runtime/arch/x86_64/bounds/plan.h"
#include "runtime/arch/x86_64/cache/assembler.h"

enum {
  WORD = 8,
  MAX_SPAN = 4096,
  MAX_SHORT_STEP = 128, // a walk in such steps meets the red zone of any but a tiny heap block
  MAX_STATES_WITH_TABLE = 128,
  MAX_STATES_WITH_TABLE_IN_LOOP = 16,
  EARLY_IN_LOOP = 32, // so many instructions are sure to fit into the trace that enters it
};

typedef struct {
  Keyed key;
  CheckState *state;
} SharedState;

typedef struct {
  Planner *planner;
  Table states; // by roots
  size_t cells_left;
  Induction *inductions;
  LoopState **loops; // by header
} Objects;

// ---- Loops ----

static LoopState *loop_state(Objects *objects, uint32_t header) {
  if (!objects->loops[header]) {
    objects->loops[header] = NEW(LoopState, 1);
    objects->loops[header]->code = objects->loops[header]->tested = code_of_loop(&objects->planner->graph, header);
  }
  return objects->loops[header];
}

// An access that the first round may skip is stood in for, at the loop's header, by a guard that raises no finding.
static Action *plan_guard(Objects *objects, const Induction *induction, const Action *test, int64_t displacement) {
  Planner *planner = objects->planner;
  BoundsCheck check = {.kind = CHECK_LOOP,
                       .state = check_state_new(true),
                       .span = test->check->span + induction->extent,
                       .loop = test->check->loop,
                       .is_guard = true,
                       .is_counted = induction->is_counted_at_header,
                       .has_short_steps = test->check->has_short_steps};
  Rm operand = shifted(induction->at_header, displacement);
  uint32_t first = planner->graph.blocks[induction->loop].first;
  Action *guard = fits_int32(operand.offset) ? plan_test(planner, first, check, operand) : NULL;
  if (!guard) return NULL;
  guard->distance = induction->distance_at_header;
  check.state->relies_on_red_zones = check.has_short_steps;
  check.state->code = range_with(check.state->code, test->check->accesses->pc);
  return guard;
}

// `displacement` leads from the instruction's own operand to that of the test.
static void hoist_test(Objects *objects, uint32_t index, Action *test, int64_t displacement) {
  const Graph *graph = &objects->planner->graph;
  const Induction *induction = &objects->inductions[index];
  BoundsCheck *check = test->check;
  if (induction->loop == NO_BLOCK) return;
  bool is_early =
      graph->nodes[index].block == induction->loop && index - graph->blocks[induction->loop].first < EARLY_IN_LOOP;
  bool is_counted = is_early ? induction->is_counted : induction->is_counted_at_header;
  int64_t limit = larger(MAX_SHORT_STEP, check->span + induction->extent + 2 * WORD);
  bool is_short = induction->has_constant_step && induction->step <= limit && induction->step >= -limit;
  if (induction->step && !is_counted && (!is_short || check->state->pin)) return;
  check->loop = loop_state(objects, induction->loop);
  if (!induction->moves) return;
  check->loop->tested = range_with(check->loop->tested, graph->nodes[index].instruction.pc);
  check->has_short_steps = is_short && induction->step && !check->state->pin;
  check->state->relies_on_red_zones |= check->has_short_steps && is_early;
  if (!is_early) {
    if (!(test->guard = plan_guard(objects, induction, test, displacement))) check->loop = NULL;
    return;
  }
  test->guard = test;
  test->distance = induction->distance;
  check->is_guard = true;
  check->is_counted = is_counted;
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
    Action forget = {.kind = ACTION_FORGET_MERGED, .cell = state->cell, .state = state};
    if (block->is_orphan && block->rank == NO_BLOCK) plan_action(planner, block->first, forget);
    if (jumps_through_table(&graph->nodes[block->end - 1])) plan_action(planner, block->end - 1, forget);
  }
  uintptr_t entry = graph->nodes[0].instruction.pc, end = graph->nodes[graph->node_count - 1].instruction.pc;
  if (end - entry < SHORT_CODE) state->code = (Range){entry, end - entry + 1};
}

// Each state adds a store to each jump through a table.
static size_t most_states(const Graph *graph) {
  for (const BasicBlock *block = graph->blocks; block < graph->blocks + graph->block_count; block++)
    if (block->loop != NO_BLOCK && jumps_through_table(&graph->nodes[block->end - 1]))
      return MAX_STATES_WITH_TABLE_IN_LOOP;
  return graph->has_jump_table ? MAX_STATES_WITH_TABLE : SIZE_MAX;
}

// Instructions with the same roots share a cell, unless the compiler may have reached one variable from another's
// address, or from the pointer to a host's frame.
static bool may_share(const Planner *planner, const Provenance *address) {
  const Function *function = planner->function;
  return !planner->graph.has_jump_table && !(function->facts->variables->flags & VARIABLE_NESTED) &&
         (!address->from_variable || !function->is_optimised);
}

// The address of a variable is the same in every call, so the instruction is pinned to the object that it first meets.
static Pin pin_for(const Planner *planner, uint32_t index) {
  const NodeFacts *facts = &planner->facts[index];
  Root root = facts->address.roots[0];
  LocationBase anchor = planner->anchors[index].base;
  if (anchor) return anchor == BASE_BP ? PIN_TO_BP : PIN_STATIC;
  if (root_kind(root) != ROOT_ADDRESS || facts->address.roots[1]) return PIN_NONE;
  const Graph *graph = &planner->graph;
  if ((graph->has_jump_table || graph->has_landing_pad) &&
      graph->nodes[root_node(root)].block != graph->nodes[index].block)
    return PIN_NONE; // a way that the graph lacks may bring another pointer
  if (!root_is_in_frame(root)) return PIN_STATIC;
  if (!planner->function->is_optimised) return facts->has_frame_pointer ? PIN_TO_BP : PIN_NONE;
  return facts->has_fixed_sp ? PIN_TO_SP : PIN_NONE;
}

static CheckState *state_for(Objects *objects, uint32_t index) {
  Planner *planner = objects->planner;
  const Provenance *address = &planner->facts[index].address;
  bool shares = may_share(planner, address) && !planner->anchors[index].base;
  uint64_t major = (uint64_t)address->roots[0] << 32 | address->roots[1];
  uint64_t minor = (uint64_t)address->roots[2] << 32 | (shares ? 0 : index + 1);
  SharedState *shared = table_find(&objects->states, major, minor);
  if (shared) return shared->state;
  Pin pin = pin_for(planner, index);
  if (!pin && !objects->cells_left) {
    remark_on_dropped_tests(planner->function->facts, DROPPED_FOR_SWITCH);
    return NULL;
  }
  objects->cells_left -= !pin;
  CheckState *state = check_state_new(!pin);
  if (!state) return NULL;
  state->pin = pin;
  state->anchor = planner->anchors[index];
  const Node *root = &planner->graph.nodes[root_node(address->roots[0])];
  if (pin == PIN_STATIC && !state->anchor.base && root->mnemonic == M(LEA) && root->instruction.operand.base == RIP)
    state->anchor = (Location){.base = BASE_CONSTANT, .offset = root->instruction.operand.offset};
  state->is_anchored = address->is_anchored;
  if (!pin) plan_forgetting(planner, address, state);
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
  int64_t displacement = gather_accesses(planner, index, &check);
  Rm operand = shifted(node->instruction.operand, displacement);
  // Unoptimised code keeps an element's address in a register, so a fixed displacement says that it does not move.
  bool may_move = planner->function->is_optimised || address->has_offset || address->from_variable ||
                  node->instruction.operand.offset == 0;
  bool reads_jump_table =
      planner->graph.nodes[planner->graph.blocks[node->block].end - 1].instruction.flow == FLOW_JUMP_INDIRECT;
  bool is_pinned =
      pin_for(planner, index) && !reads_jump_table && (address->has_offset || !planner->function->is_optimised);
  if (is_pinned || (repeats(&planner->graph, node, address) && may_move)) {
    check.state = state_for(objects, index);
  } else if (is_worth_probing(planner, index, &check)) {
    check.state = check_state_new(false);
    check.state->is_probe = true;
  }
  Action *test = fits_int32(operand.offset) ? plan_test(planner, index, check, operand) : NULL;
  if (!test) rs_private_free(check.accesses);
  else if (objects->inductions && !test->state->is_probe) hoist_test(objects, index, test, displacement);
}

static void plan_string(Planner *planner, uint32_t index, Reg pointer, uint16_t width) {
  BoundsCheck check = {.kind = CHECK_STRING, .state = check_state_new(false), .access_count = 1};
  check.accesses = NEW(CheckedAccess, 1);
  *check.accesses = (CheckedAccess){planner->graph.nodes[index].instruction.pc, 0, width, width, pointer == RDI};
  plan_test(planner, index, check, at(pointer, 0));
}

void plan_objects(Planner *planner) {
  Objects objects = {.planner = planner,
                     .cells_left = most_states(&planner->graph),
                     .loops = NEW(LoopState *, planner->graph.block_count)};
  if (planner->function->is_optimised) objects.inductions = find_inductions(&planner->graph);
  bool may_go_backwards = false;
  for (uint32_t index = 0; index < planner->graph.node_count; index++)
    may_go_backwards |= planner->graph.nodes[index].mnemonic == M(STD);
  for (uint32_t index = 0; index < planner->graph.node_count; index++) {
    const Node *node = &planner->graph.nodes[index];
    if (planner->graph.blocks[node->block].rank == NO_BLOCK) continue;
    if (has_roots(planner, index)) plan_access(&objects, index);
    bool moves = node->mnemonic == M(MOVSB) || node->mnemonic == M(MOVSD) || node->mnemonic == M(MOVSQ);
    bool fills = node->mnemonic == M(STOSB) || node->mnemonic == M(STOSD) || node->mnemonic == M(STOSQ);
    if (!node->is_repeated || may_go_backwards || node->instruction.access != ACCESS_IRREGULAR) continue;
    if (moves) plan_string(planner, index, RSI, node->instruction.size);
    if (moves || fills) plan_string(planner, index, RDI, node->instruction.size);
  }
  table_free(&objects.states);
  rs_private_free(objects.inductions);
  rs_private_free(objects.loops);
}
