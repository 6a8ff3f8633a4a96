// branch.c: the rules for branches, where an undefined value is at last used.
#include "runtime/arch/x86_64/rules/step.h"

void rule_branch(Step *step) {
  const Operation *op = step->op;
  if (op->counts) use_register(step, RCX, op->narrow_address ? 4 : 8, USE_BRANCH);
  bool undefined = op->counts ? flags_undefined() & op->flags_read : condition_undefined(step, op->condition);
  if (!undefined || (op->graph && branch_decides_nothing(step))) return;
  check_report_use(USE_BRANCH, cpu.origins[SLOT_FLAGS], NULL, NULL, &step->site);
  slots_define(SLOT(SLOT_FLAGS));
}

void rule_jump(Step *step) {
  const Operation *op = step->op;
  Operand target = op->sources[0];
  if (!op->source_count || target.place == ON_STACK || !operand_load(step, target, &step->in[0])) return;
  check_report_use(USE_JUMP_TARGET, step->origin, NULL, NULL, &step->site);
  if (target.place == IN_SLOT) slots_define(SLOT(target.slot));
}
