#include "mpi/collectives/mismatch.h"
#include "mpi/collectives/operators.h"
#include "mpi/collectives/parting.h"

void consistency_raise(ConsistencyCheck *check, Finding *finding, int other, StackId other_stack) {
  finding->stack = check->stack;
  finding->texts[0] = function_names[check->common.function];
  finding->numbers[0] = other;
  if (other_stack && other != world.rank)
    rs_relate(
        finding,
        (Related){.label = LABEL_OTHER_CALL, .stack = other_stack, .remote = true, .rank = other, .number = other});
  if (other_stack && other_stack != check->stack) parting_relate(finding, check->context.id, other, other_stack);
  check->reported = true;
  rs_raise(finding);
  if (finding->flags & FINDING_ENDS_JOB) job_end();
}

// The two forms of a function, for int and for large counts, match each other.
static bool same_function(FunctionId a, FunctionId b) {
  return a == b || contracts[a]->large_id == b || contracts[b]->large_id == a;
}

bool find_mismatch(const ConsistencyCheck *check, const CommonArguments *other, Finding *finding) {
  const CommonArguments *own = &check->common;
  if (!same_function(own->function, other->function)) {
    *finding = (Finding){
        .fault = FAULT_COLLECTIVE_CALLS, .flags = FINDING_ENDS_JOB, .texts = {[1] = function_names[other->function]}};
  } else if (own->root != other->root && own->root != NO_ROOT && other->root != NO_ROOT) {
    const CollectiveContext *context = &check->context;
    *finding = (Finding){.fault = context->comm->is_inter ? FAULT_COLLECTIVE_INTER_ROOTS : FAULT_COLLECTIVE_ROOTS,
                         .flags = FINDING_ENDS_JOB,
                         .numbers = {[1] = own->root,
                                     other->root,
                                     context_world_rank(context, own->root),
                                     context_world_rank(context, other->root)}};
  } else if (own->op != other->op && own->op != OPERATOR_NONE && other->op != OPERATOR_NONE) {
    *finding =
        (Finding){.fault = FAULT_COLLECTIVE_OPS, .texts = {[1] = operator_name(own->op), operator_name(other->op)}};
  } else if (own->detail != other->detail) {
    *finding = (Finding){.fault = check->detail_fault,
                         .flags = check->detail_ends_job ? FINDING_ENDS_JOB : 0,
                         .texts = {[2] = check->detail_name}};
  } else {
    return false;
  }
  return true;
}
