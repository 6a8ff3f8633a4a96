#include "mpi/collectives/operators.h"
#include "mpi/core/handles.h"
#include "mpi/datatypes/signature.h"

// The groups of the standard's table in "Predefined Reduction Operations". The libraries also take characters as
// small integers, and MPI_AINT and its kin as truth values.
#define OF(name) (1U << CLASS_##name)
enum {
  C_INTEGER = OF(SIGNED) | OF(UNSIGNED) | OF(CHARACTER),
  INTEGER = C_INTEGER | OF(FORTRAN_INTEGER) | OF(ADDRESS),
  ORDERED = INTEGER | OF(REAL),
  NUMBER = ORDERED | OF(COMPLEX),
  TRUTH = C_INTEGER | OF(ADDRESS) | OF(LOGICAL),
  BITS = INTEGER | OF(BYTE),
  PAIR = OF(UNKNOWN) << 1,
  ANYTHING = (PAIR << 1) - 1,
};

#define OPERATORS(X) \
  X(MPI_NO_OP, ANYTHING) \
  X(MPI_REPLACE, ANYTHING) \
  X(MPI_SUM, NUMBER) \
  X(MPI_MAX, ORDERED) \
  X(MPI_MIN, ORDERED) \
  X(MPI_PROD, NUMBER) \
  X(MPI_LAND, TRUTH) \
  X(MPI_LOR, TRUTH) \
  X(MPI_LXOR, TRUTH) \
  X(MPI_BAND, BITS) \
  X(MPI_BOR, BITS) \
  X(MPI_BXOR, BITS) \
  X(MPI_MAXLOC, PAIR) \
  X(MPI_MINLOC, PAIR)

static const struct {
  const char *name;
  unsigned types;
} operators[] = {[OPERATOR_NONE] = {"no operator", ANYTHING},
                 [OPERATOR_USER] = {"an operator of its own", ANYTHING},
                 [OPERATOR_USER_IN_ORDER] = {"a non-commutative operator of its own", ANYTHING},
#define X(handle, types) {#handle, types},
                 OPERATORS(X)
#undef X
};

Operator operator_of(const Call *call) {
  if (!has_arg(call, ARG_op) || !arg_significant(call, ARG_op)) return OPERATOR_NONE;
  MPI_Op handle = ARG_AS(MPI_Op, call, ARG_op);
  Operator op = OPERATOR_NO_OP;
#define X(predefined, types) \
  if (handle == (predefined)) return op; \
  op++;
  OPERATORS(X)
#undef X
  return OPERATOR_USER;
}

Operator operator_to_agree_on(const Call *call) {
  Operator op = operator_of(call);
  int commutes = true;
  if (op == OPERATOR_USER) REAL(MPI_Op_commutative)(ARG_AS(MPI_Op, call, ARG_op), &commutes);
  return commutes ? op : OPERATOR_USER_IN_ORDER;
}

const char *operator_name(Operator op) { return operators[op].name; }

// The groups that `type` may belong to. Whether a derived type is allowed at all is left to the library.
static unsigned groups_of(const Datatype *type) {
  if (type->member_count && type->name) return PAIR;
  unsigned groups = type->member_count ? PAIR : 0;
  if (!type->uniform) return groups;
  return type->uniform->basic_class == CLASS_UNKNOWN ? ANYTHING : groups | 1U << type->uniform->basic_class;
}

void operator_check_type(Call *call, const Datatype *type) {
  Operator op = operator_of(call);
  if (op <= OPERATOR_REPLACE || !type || !type->size || operators[op].types & groups_of(type)) return;
  Description description = datatype_describe(type, 1);
  OBJECT(call, OPERATOR_TYPE, .texts = {[1] = operator_name(op), type->name ? type->name : description.text});
}

void operator_check_reduction(Call *call, const Buffer *operands) {
  Operator op = operator_of(call);
  if (op == OPERATOR_NO_OP || op == OPERATOR_REPLACE)
    RAISE_RECOVERABLE(call, OPERATOR_ONE_SIDED, .texts = {[1] = operator_name(op)});
  else if (operands->count) operator_check_type(call, operands->type);
}

bool operator_uses_all(const Call *call, const Buffer *operands) {
  if (!buffer_bytes(operands)) return false;
  Operator op = operator_of(call);
  if (op != OPERATOR_USER) return op > OPERATOR_REPLACE;
  // A struct that is described as plain bytes includes its padding, which the program's own operator passes over.
  const Datatype *basic = operands->type->uniform;
  return !basic || basic->size > 1;
}
