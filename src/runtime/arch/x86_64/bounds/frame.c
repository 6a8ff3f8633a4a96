// How a function moves its stack pointer: to push arguments, and to allocate.
#include "base/table.h"
#include "runtime/arch/x86_64/bounds/plan.h"
#include "runtime/arch/x86_64/cache/assembler.h"

enum { WORD = 8, ALIGNMENT = 16, LOOK_AROUND = 12 };

static bool is_sp(Operand operand) { return is_register(operand, WORD) && operand.name == RSP; }
static bool lowers_by_constant(const Node *node) {
  return node->instruction.stack == STACK_MOVE && node->instruction.sum.to == RSP &&
         node->instruction.sum.from == RSP && node->instruction.sum.amount < 0;
}

// GCC subtracts from the stack pointer itself, and clang from a copy.
static bool lowers_by_variable(const Graph *graph, const Node *node) {
  if (!is_sp(node->operands[0]) || !node->operands[1].kind || node->operands[1].kind == OPERAND_CONSTANT) return false;
  if (node->mnemonic == M(SUB)) return true;
  if (node->mnemonic != M(MOV) || node->operands[1].kind != OPERAND_REGISTER) return false;
  const Node *first = &graph->nodes[graph->blocks[node->block].first];
  for (const Node *earlier = node; earlier-- > first && node - earlier < LOOK_AROUND;)
    if (earlier->instruction.writes & SLOT(node->operands[1].name))
      return earlier->mnemonic == M(SUB) || earlier->mnemonic == M(ADD) || earlier->mnemonic == M(LEA);
  return false;
}

// What is added to the new stack pointer to give the allocation's address, before that is rounded down. It is large if
// the function keeps room for arguments below its allocations. -1 if the address is not taken.
static int64_t distance_from_sp(const Graph *graph, const Node *node) {
  if (node->mnemonic == M(MOV)) return 0;
  const Node *end = &graph->nodes[graph->blocks[node->block].end];
  while (++node < end && node->instruction.stack == STACK_UNCHANGED && !is_call(node)) {
    Sum sum = node->instruction.sum;
    if (is_sp(node->operands[1]) && node->operands[0].kind == OPERAND_MEMORY) return 0;
    if (sum.to == NO_REG || sum.from != RSP) continue;
    int64_t distance = sum.amount;
    while (++node < end && node->instruction.sum.to == sum.to && node->instruction.sum.from == sum.to)
      distance += node->instruction.sum.amount;
    return distance;
  }
  return -1;
}

// Unoptimised, GCC rounds the size up with a division. It first adds room to align the address, if it must.
static void plan_exact_size(Planner *planner, uint32_t index, int64_t distance, StackAllocation *allocation) {
  const Node *node = &planner->graph.nodes[index];
  if (planner->function->is_optimised || index < 2 || node[-2].block != node->block || node[-2].mnemonic != M(DIV) ||
      node[-1].mnemonic != M(IMUL) || node[-1].constant != ALIGNMENT || !(allocation->size_cell = cell_new()))
    return;
  allocation->excess = ALIGNMENT - 1 + (distance == ALIGNMENT - 1 ? WORD : 0);
  plan_action(planner, index - 2,
              (Action){.kind = ACTION_CAPTURE, .cell = allocation->size_cell, .operand = at(RAX, 0)});
}

static void plan_allocation(Planner *planner, uint32_t index, int64_t distance) {
  Function *function = planner->function;
  StackAllocation allocation = {.cell = cell_new()};
  if (!allocation.cell || index + 1 == planner->graph.blocks[planner->graph.nodes[index].block].end) return;
  plan_exact_size(planner, index, distance, &allocation);
  plan_action(planner, 0, (Action){.kind = ACTION_FORGET_MERGED, .cell = allocation.cell});
  plan_action(planner, index, (Action){.kind = ACTION_CAPTURE, .cell = allocation.cell, .operand = at(RSP, 0)});
  plan_action(planner, index + 1, (Action){.kind = ACTION_CAPTURE_SP, .cell = allocation.cell});
  function->allocations = with_room(function->allocations, function->allocation_count, sizeof allocation);
  function->allocations[function->allocation_count++] = allocation;
}

// Where one allocation cannot be followed, none is: the cell of another might be taken for it.
static void plan_allocations(Planner *planner, const Node *prologue) {
  const Graph *graph = &planner->graph;
  const Node *end = graph->nodes + graph->node_count;
  bool has_any = false;
  for (const Node *node = graph->nodes; node < end; node++) {
    if (!lowers_by_variable(graph, node)) continue;
    if ((uint64_t)distance_from_sp(graph, node) >= ALIGNMENT) return;
    has_any = true;
  }
  for (const Node *node = graph->nodes; has_any && node < end; node++) {
    int64_t distance = lowers_by_variable(graph, node) || (lowers_by_constant(node) && node != prologue)
                           ? distance_from_sp(graph, node)
                           : -1;
    if (distance >= 0) plan_allocation(planner, (uint32_t)(node - graph->nodes), distance);
  }
}

static void note_pushes(Planner *planner, const Node *prologue) {
  Function *function = planner->function;
  const NodeFacts *made = &planner->facts[prologue - planner->graph.nodes];
  int32_t settled = made->sp + prologue->instruction.sum.amount;
  for (uint32_t i = 0; i < planner->graph.node_count; i++) {
    const Node *node = &planner->graph.nodes[i];
    if (!is_call(node) || !planner->facts[i].has_fixed_sp || planner->facts[i].sp >= settled) continue;
    function->pushes = with_room(function->pushes, function->push_count, sizeof *function->pushes);
    function->pushes[function->push_count++] =
        (PushedArguments){pc_after(&node->instruction) - 1, settled - planner->facts[i].sp};
  }
}

void plan_frame(Planner *planner) {
  const Graph *graph = &planner->graph;
  const Node *prologue = NULL;
  bool pushes_arguments = false;
  for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
    // Stack probes take a large frame or allocation a page at a time.
    if (lowers_by_constant(node) && node->instruction.sum.amount == -PAGE_BYTES) return;
    if (!prologue && lowers_by_constant(node)) prologue = node;
  }
  // With next to no frame, the first subtraction may be one that aligns arguments.
  if (prologue) pushes_arguments = prologue->instruction.sum.amount == -WORD;
  planner->function->sp_is_unknown = pushes_arguments || !prologue;
  if (prologue) note_pushes(planner, prologue);
  bool has_calls = false;
  for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) has_calls |= is_call(node);
  if (!has_calls) planner->function->sp_is_unknown = false;
  plan_allocations(planner, prologue);
}
