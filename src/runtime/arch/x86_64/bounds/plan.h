// plan.h: what must be emitted before the instructions of a function, to check its array bounds.
// All of this needs the translator's lock, and the vector state saved.
#pragma once
#include "runtime/arch/x86_64/bounds/loops.h"
#include "runtime/arch/x86_64/bounds/roots.h"

// Those of one instruction run in this order.
typedef enum {
  ACTION_FORGET_MERGED, // clears the cell's `sp`, since a root has a new value
  ACTION_CAPTURE,       // keeps the operand's address in the cell's `start`
  ACTION_CAPTURE_SP,    // and the stack pointer in its `sp`
  ACTION_TEST,
  ACTION_FORGET_RESULT, // the instruction is about to give a root a new value
} ActionKind;

typedef struct Action {
  ActionKind kind;
  uint32_t cell;
  Rm operand;
  BoundsCheck *check;
  const CheckState *state; // it is needless once this is retired; may be NULL
  // For an address that changes evenly in a loop. A trace that enters the loop runs on through the first round, so the
  // other rounds can do without the test, if the test `guard` has vouched for them there. It is NULL if none need.
  const struct Action *guard;
  bool is_in_first_round; // of a guard: such a trace has been made
  Distance distance;      // if the check looks ahead
  struct Action *next;    // for the same instruction
} Action;

// NULL if there is nothing to do at `pc`.
Action *actions_at(uintptr_t pc);

// ---- For the parts of the planner ----

typedef struct {
  Function *function;
  Graph graph;
  NodeFacts *facts;
  Location *anchors; // for each node: the variable that unoptimised code adds an index to
  bool *is_covered;  // for each node: its subscripts are tested, and that keeps it inside its object
} Planner;

Action *plan_action(Planner *planner, uint32_t node, Action action);
// Returns its action, or NULL if there is no cell left.
Action *plan_test(Planner *planner, uint32_t node, BoundsCheck check, Rm operand);
Range range_with(Range code, uintptr_t pc);
CheckState *check_state_new(bool needs_cell);
void check_add_access(BoundsCheck *check, const Node *node, int64_t offset);

void plan_frame(Planner *planner);
void plan_subscripts(Planner *planner);
void plan_objects(Planner *planner);
