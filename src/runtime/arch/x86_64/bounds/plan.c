#include "runtime/arch/x86_64/bounds/plan.h"
#include "base/table.h"

typedef struct {
  Keyed key;
  Action *first;
} Actions;

struct Plan {
  Table actions; // by pc
};

Action *plan_action(Planner *planner, uint32_t node, Action action) {
  Table *table = &planner->function->plan->actions;
  uintptr_t pc = planner->graph.nodes[node].instruction.pc;
  Actions *actions = table_find(table, pc, 0);
  if (!actions) actions = table_add_new(table, sizeof *actions, pc, 0);
  Action **link = &actions->first, *added = NEW(Action, 1);
  while (*link && (*link)->kind <= action.kind) link = &(*link)->next;
  *added = action;
  added->next = *link;
  return *link = added;
}

CheckState *check_state_new(bool needs_cell) {
  uint32_t cell = needs_cell ? cell_new() : 0;
  if (needs_cell && !cell) return NULL;
  CheckState *state = NEW(CheckState, 1);
  state->cell = cell;
  return state;
}

void check_add_access(BoundsCheck *check, const Node *node, int64_t offset) {
  uint16_t size = node->instruction.size;
  uint16_t checked = node->writes_memory || !check->function->is_optimised ? size : 1;
  check->accesses = with_room(check->accesses, check->access_count, sizeof *check->accesses);
  check->accesses[check->access_count++] =
      (CheckedAccess){node->instruction.pc, (int32_t)offset, size, checked, node->writes_memory};
  check->span = (uint32_t)larger(check->span, offset + checked);
}

Range range_with(Range code, uintptr_t pc) {
  uintptr_t start = code.size ? min_size(code.start, pc) : pc;
  return (Range){start, max_size(range_end(code), pc + 1) - start};
}

Action *plan_test(Planner *planner, uint32_t node, BoundsCheck check, Rm operand) {
  if (!check.state) return NULL;
  check.state->code = range_with(check.state->code, planner->graph.nodes[node].instruction.pc);
  BoundsCheck *kept = NEW(BoundsCheck, 1);
  *kept = check;
  kept->function = planner->function;
  return plan_action(
      planner, node,
      (Action){
          .kind = ACTION_TEST, .cell = check.state->cell, .operand = operand, .check = kept, .state = check.state});
}

static void analyse(Function *function) {
  Planner planner = {.function = function};
  function->plan = NEW(struct Plan, 1);
  function->sp_is_unknown = true;
  if (graph_build(&planner.graph, function) && (planner.facts = follow_roots(&planner.graph, function))) {
    planner.is_covered = NEW(bool, planner.graph.node_count);
    planner.anchors = NEW(Location, planner.graph.node_count);
    plan_frame(&planner);
    if (!function->is_optimised) plan_subscripts(&planner);
    plan_objects(&planner);
  } else {
    remark_on_dropped_tests(function->facts, DROPPED_FOR_ANALYSIS);
  }
  rs_private_free(planner.is_covered);
  rs_private_free(planner.anchors);
  rs_private_free(planner.facts);
  graph_free(&planner.graph);
}

Action *actions_at(uintptr_t pc) {
  static struct {
    Range code;
    uint64_t generation;
    const Function *function;
  } latest;
  if (!range_holds(latest.code, pc) || latest.generation != modules_generation) {
    latest.generation = modules_generation;
    latest.function = function_for(pc, analyse, &latest.code);
  }
  const Actions *actions = latest.function ? table_find(&latest.function->plan->actions, pc, 0) : NULL;
  return actions ? actions->first : NULL;
}
