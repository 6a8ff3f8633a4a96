// reconverge.c: tells whether a branch on an undefined value decides anything.
// For `guard && value > 0` an optimiser may test the value first. If the guard then fails, both ways arrive at the same
// place, or at copies of the same code, with the same state. So both are tried on paper, for as long as they only
// compute in registers.
#include "runtime/arch/x86_64/rules/lookahead_graph.h"
#include "runtime/base/thread.h"

enum { MAX_INSTRUCTIONS = 256, MAX_FORKS = 4 };

// Bits that were not worked out count as undefined, and `term` then says how they came about. It is 0 for bits that
// really are undefined: those may differ between the ways, since any use of them is still to be reported.
typedef struct {
  Partial bits;
  uint64_t term;
} Value;

typedef struct {
  const LookaheadNode *at;
  Value slots[SLOT_X87];
} Path;

static const Partial NOTHING = {0, 0}, UNKNOWN = {0, ~0ULL};

static uint64_t mixed(uint64_t term, Value x) {
  return hash_step(hash_step(hash_step(term, least(x.bits)), x.bits.undefined), x.term);
}

static Value made_from(Partial bits, const LookaheadNode *node, Value a, Value b) {
  return (Value){bits, bits.undefined && (a.term || b.term) ? mixed(mixed(node->identity, a), b) : 0};
}

static Value narrowed(Value x, unsigned size) {
  return (Value){{x.bits.value & ones(size), x.bits.undefined & ones(size)},
                 x.bits.undefined & ones(size) ? x.term : 0};
}

// ---- One instruction ----

static bool read_address(const Path *path, Rm rm, uint64_t *address) {
  Partial base = rm.base < NO_REG ? path->slots[rm.base].bits : NOTHING;
  Partial index = rm.index < NO_REG ? path->slots[rm.index].bits : NOTHING;
  *address = base.value + index.value * rm.scale + (uintptr_t)rm.offset;
  return !base.undefined && !index.undefined && !rm.segment;
}

static bool read_memory(const Path *path, Rm rm, unsigned size, Partial *x) {
  Range range = {0, size};
  if (!read_address(path, rm, &range.start) || !shadow_covers(range)) return false;
  if (range_holds(this_thread.stack, range.start) && range.start >= path->slots[RSP].bits.value)
    memcpy(&x->value, (const void *)range.start, size);
  else if (copy_from_program(&x->value, range.start, size) < size) return false;
  for (unsigned i = 0; i < size; i++)
    if (*shadow_of(range.start + i)) x->undefined |= 0xffULL << 8 * i;
  return true;
}

static bool read_operand(const Path *path, Operand operand, Value *x) {
  const LookaheadNode *node = path->at;
  if (operand.place == IN_MEMORY)
    return node->rule.class == RULE_ADDRESS ? read_address(path, node->memory, &x->bits.value)
                                            : read_memory(path, node->memory, operand.size, &x->bits);
  *x = narrowed(operand.place == IN_SLOT ? path->slots[operand.slot] : (Value){{node->immediate, 0}, 0}, operand.size);
  return true;
}

static uint64_t shifted_by(unsigned kind, uint64_t x, unsigned size, uint64_t count) {
  count &= size == 8 ? 63 : 31;
  return kind == LEFT ? x << count : kind == RIGHT ? x >> count : (uint64_t)(sign_extended(x, size) >> count);
}

// Also gives CF and OF.
static Partial result_of(const LookaheadNode *node, Partial a, Partial b, Partial flags, uint64_t *carries) {
  unsigned size = node->operands[0].size, from = node->operands[1].size, variant = node->rule.variant;
  bool holds = condition_holds(flags.value, node->condition), decided = !(flags.undefined & node->flags_read);
  switch (node->rule.class) {
  case RULE_SET_IF: return (Partial){holds, !decided};
  case RULE_MOVE_IF:
    return !decided ? (Partial){a.value, a.undefined | b.undefined | (a.value ^ b.value)} : holds ? b : a;
  case RULE_SIGN_EXTEND: return (Partial){sign_extended(b.value, from), sign_extended(b.undefined, from)};
  case RULE_BITWISE: return bitwise(variant, a, b, NOTHING);
  case RULE_SHIFT:
    return (Partial){shifted_by(variant, a.value, size, b.value), shifted_by(variant, a.undefined, size, b.value)};
  case RULE_ADD: {
    variant &= SUBTRACTS;
    uint64_t sum = (variant ? a.value - b.value : a.value + b.value) & ones(size), added = variant ? ~b.value : b.value;
    if (variant ? a.value < b.value : sum < a.value) *carries |= CF;
    if ((a.value ^ sum) & (added ^ sum) & sign_bit(size)) *carries |= OF;
    return a.undefined | b.undefined ? UNKNOWN : (Partial){sum, 0};
  }
  default: return b;
  }
}

static bool compute(Path *path) {
  const LookaheadNode *node = path->at;
  Operand first = node->operands[0];
  Value a = {NOTHING, 0}, b = a, flags = node->sources & SLOT(SLOT_FLAGS) ? path->slots[SLOT_FLAGS] : a;
  bool reads_first =
      node->reads && (first.place == IN_MEMORY || node->rule.class == RULE_MOVE_IF || node->results & SLOT(SLOT_FLAGS));
  if (reads_first && !read_operand(path, first, &a)) return false;
  if (node->reads && !read_operand(path, node->operands[1], &b)) return false;
  uint64_t carries = 0;
  Partial bits = result_of(node, a.bits, b.bits, flags.bits, &carries);
  Value result = narrowed(made_from(bits, node, made_from(UNKNOWN, node, a, b), flags), first.size);
  if (node->results & SLOT(SLOT_FLAGS)) {
    uint64_t x = result.bits.value;
    Partial known = {
        carries | (x ? 0 : ZF) | (x & sign_bit(first.size) ? SF : 0) | (__builtin_parity(x & 0xff) ? 0 : PF), 0};
    Value *after = &path->slots[SLOT_FLAGS];
    *after = (Value){result.bits.undefined ? UNKNOWN : known, result.term};
    if (node->rule.class == RULE_SHIFT || node->keeps_some_flags)
      *after = (Value){{after->bits.value, after->bits.undefined | CF | OF}, mixed(node->identity, a)};
  }
  if (!node->writes) return true;
  Value *to = &path->slots[first.slot];
  uint64_t kept = first.size < 4 ? ~ones(first.size) : 0;
  bits = (Partial){(to->bits.value & kept) | result.bits.value, (to->bits.undefined & kept) | result.bits.undefined};
  *to = kept ? made_from(bits, node, *to, result) : result;
  return true;
}

// Nothing is stored on either way, so equal addresses load equal values.
static void compute_terms(Path *path) {
  const LookaheadNode *node = path->at;
  uint64_t term = node->identity;
  FOR_EACH_SLOT(slot, node->sources & (SLOT(SLOT_X87) - 1)) term = mixed(term, path->slots[slot]);
  FOR_EACH_SLOT(slot, node->results) {
    bool partly = slot == SLOT_FLAGS && node->keeps_some_flags;
    path->slots[slot] = (Value){UNKNOWN, (partly ? mixed(term, path->slots[slot]) : term) | 1};
  }
}

// ---- Two ways ----

static bool is_at_fork(const Path *path) {
  return path->at->flow == FLOW_BRANCH && path->slots[SLOT_FLAGS].bits.undefined & path->at->flags_read;
}

static bool can_go_on(const Path *path) {
  const LookaheadNode *node = path->at;
  return node->act != ACT_EFFECT || node->flow == FLOW_JUMP || (node->flow == FLOW_BRANCH && !is_at_fork(path));
}

static void go_on(Path *path) {
  const LookaheadNode *node = path->at;
  if (node->act == ACT_OPAQUE || (node->act == ACT_PLAIN && !compute(path))) compute_terms(path);
  bool taken = node->flow == FLOW_JUMP ||
               (node->flow == FLOW_BRANCH && condition_holds(path->slots[SLOT_FLAGS].bits.value, node->condition));
  path->at = lookahead_after(node, taken);
}

static bool have_same_state(const Path *a, const Path *b) {
  FOR_EACH_SLOT(slot, a->at->live | b->at->live) {
    Value x = a->slots[slot], y = b->slots[slot];
    if (known_to_differ(x.bits, y.bits) || x.bits.undefined != y.bits.undefined || x.term != y.term) return false;
  }
  return true;
}

static bool end_alike(Path *a, Path *b, unsigned forks, int *budget);

// Whether both ways from the branch that `forking` is at end as `other` does.
static bool both_end_alike(const Path *forking, const Path *other, unsigned forks, int *budget) {
  if (!forks || !is_at_fork(forking)) return false;
  for (unsigned taken = 0; taken < 2; taken++) {
    Path a = *forking, b = *other;
    a.at = lookahead_after(a.at, taken);
    if (!end_alike(&a, &b, forks - 1, budget)) return false;
  }
  return true;
}

// The way at the lower address goes first, since it mostly lags behind.
static bool end_alike(Path *a, Path *b, unsigned forks, int *budget) {
  for (; *budget > 0; --*budget) {
    if (a->at == b->at && have_same_state(a, b)) return true;
    Path *lower = a->at->pc <= b->at->pc ? a : b, *higher = lower == a ? b : a;
    if (can_go_on(lower)) go_on(lower);
    else if (can_go_on(higher)) go_on(higher);
    else
      return (have_same_state(a, b) && lookahead_same_code(a->at, b->at)) ||
             both_end_alike(lower, higher, forks, budget) || both_end_alike(higher, lower, forks, budget);
  }
  return false;
}

// A dry run takes milliseconds. So its verdict is kept for the places where the ways stopped, which differ once a guard
// has changed, and is tested again ever more seldom.
static bool leads_to_equal_loops(const Step *step, uint64_t key) {
  LookaheadNode *branch = (LookaheadNode *)step->op->graph;
  if (!rs_settings()->undefined_values) return false;
  unsigned at = branch->dry_runs[0].arrivals && branch->dry_runs[0].key != key;
  __typeof__(*branch->dry_runs) *known = &branch->dry_runs[at];
  if (known->key != key) known->arrivals = 0;
  uint64_t arrivals = known->arrivals++;
  if (known->key == key && (!known->alike || (arrivals > 4 && arrivals & (arrivals - 1)))) return known->alike;
  known->alike = loop_versions_agree(step, branch->next_pc, branch->target);
  known->key = key;
  return known->alike;
}

bool branch_decides_nothing(const Step *step) {
  Path a = {.at = lookahead_after(step->op->graph, false)};
  for (Reg name = RAX; name < NO_REG; name++)
    a.slots[name].bits = (Partial){step->registers->general[name], cpu.shadow[name].words[0]};
  for (unsigned slot = SLOT_FLAGS; slot < COUNT_OF(a.slots); slot++) a.slots[slot] = (Value){UNKNOWN, slot};
  Path b = a;
  b.at = lookahead_after(step->op->graph, true);
  return end_alike(&a, &b, MAX_FORKS, &(int){MAX_INSTRUCTIONS}) ||
         leads_to_equal_loops(step, hash_words(a.at->pc, b.at->pc));
}
