#include "runtime/arch/x86_64/emit/race_plan.h"
#include "runtime/arch/x86_64/decode/race_facts.h"
#include "runtime/arch/x86_64/emit/batches.h"
#include "runtime/arch/x86_64/rules/step.h"
#include "runtime/modules/modules.h"
#include "runtime/shadow/race_map.h"

static const Instruction *instruction_at(const Trace *trace, unsigned index) {
  return &trace->positions[index].instruction;
}

static bool uses_vectors(const Instruction *instruction) {
  return (instruction->reads | instruction->writes) & (VECTOR_SLOTS | X87_SLOTS);
}

static bool is_candidate(const Instruction *instruction) {
  bool pops = instruction->stack == STACK_POP || (instruction->stack == STACK_MOVE && instruction->sum.to == RSP);
  bool calls_import = is_branch(instruction) && instruction->operand.base == RIP;
  if (instruction->access == ACCESS_INDEXED) return true;
  return needs_test(instruction) && !pops && !calls_import && !is_private_slot(instruction->pc, instruction->operand);
}

// A loop over every other element loads them all, and drops those that another thread may be writing.
static bool may_drop_lanes(const Trace *trace, unsigned index) {
  SlotSet loaded = instruction_at(trace, index)->writes & VECTOR_SLOTS;
  for (unsigned i = index + 1; i < trace->count && loaded; i++) {
    const Instruction *user = instruction_at(trace, i);
    if (user->reads & loaded && race_facts_of(user).moves_lanes) return true;
    loaded &= ~user->writes;
  }
  return false;
}

// The loop of an atomic update of a floating-point number.
static bool swaps_in_a_float(const Trace *trace, unsigned index, Reg swapped_in) {
  while (swapped_in != NO_REG && index--)
    if (instruction_at(trace, index)->writes & SLOT(swapped_in)) return uses_vectors(instruction_at(trace, index));
  return false;
}

// Lanes cost time to tell apart, and a race between two libraries is not reported.
static bool has_lanes_told_apart(const AccessSite *site) {
  return site_is_in_executable(site) || rs_has_debuginfo(code_ref_of(site->pc));
}

// A shuffled load calls out once, and is then translated as plain loads of the bytes that it uses.
static unsigned site_with_lanes(AccessSite site, const Instruction *instruction, uint64_t *used) {
  if (!has_lanes_told_apart(&site)) return UNKNOWN_SITE;
  unsigned number = site_number(site);
  AccessSite *known = &access_sites[number];
  if (!__atomic_load_n(&known->is_examined, __ATOMIC_ACQUIRE)) {
    known->op = operation_decode(site.pc, instruction->length, ABI_RED_ZONE); // an earlier one may have left the cache
    return number;
  }
  site.lanes = LANES_ALL;
  return (*used = known->used_bytes) ? site_number(site) : UNKNOWN_SITE;
}

// Of a shuffled load, also sets `used`.
static unsigned site_at(const Trace *trace, unsigned index, uint64_t *used) {
  const Instruction *instruction = instruction_at(trace, index);
  if (!is_candidate(instruction)) return UNKNOWN_SITE;
  RaceFacts facts = race_facts_of(instruction);
  bool loads = instruction->only_loads, is_vector = instruction->size > CELL_BYTES;
  SiteLanes lanes = LANES_ALL;
  if (facts.is_masked || instruction->access == ACCESS_INDEXED) lanes = LANES_CHOSEN;
  else if (loads && is_vector && (facts.moves_lanes || may_drop_lanes(trace, index))) lanes = LANES_SHUFFLED;
  SiteAction action = loads ? SITE_LOAD : SITE_STORE;
  if (facts.is_locked) {
    bool is_used = facts.returns_old_value || trace->positions[index + 1].flags_live;
    action = is_used && !swaps_in_a_float(trace, index, facts.swapped_in) ? SITE_ATOMIC : SITE_COUNTER;
  }
  Rm operand = instruction->operand;
  AccessSite site = {.pc = instruction->pc,
                     .size = instruction->size,
                     .action = (uint8_t)action,
                     .lanes = (uint8_t)lanes,
                     .uses_vectors = uses_vectors(instruction),
                     .updates = !loads && instruction->access == ACCESS_LOAD && !facts.is_masked,
                     .names_variable = operand.base >= NO_REG && operand.index == NO_REG};
  return lanes == LANES_ALL ? site_number(site) : site_with_lanes(site, instruction, used);
}

static bool have_same_bytes(const Trace *trace, unsigned first, unsigned second) {
  TestRange later;
  const Instruction *earlier = instruction_at(trace, first);
  Rm a = earlier->operand;
  return express_at(&trace->positions[first], &trace->positions[second], &later) && later.size == earlier->size &&
         later.operand.base == a.base && later.operand.index == a.index && later.operand.offset == a.offset &&
         later.operand.scale == a.scale && later.operand.segment == a.segment;
}

// A word in a general register may be a flag, whose load must come before the accesses that it guards.
static bool is_stored_next(const Trace *trace, const unsigned *sites, unsigned load) {
  bool may_be_flag = !access_sites[sites[load]].uses_vectors;
  for (unsigned i = load + 1; i < trace->count && !is_branch(instruction_at(trace, i)); i++) {
    if (!sites[i]) continue;
    if (access_sites[sites[i]].action != SITE_LOAD && access_sites[sites[i]].lanes == LANES_ALL &&
        have_same_bytes(trace, load, i))
      return true;
    if (may_be_flag || !site_is_plain(&access_sites[sites[i]])) break;
  }
  return false;
}

// Likewise each store to a flag is a release of its own, and a loop must keep looking at one.
static bool was_tested(const Trace *trace, const unsigned *sites, unsigned index) {
  const AccessSite *site = &access_sites[sites[index]];
  if (!site->uses_vectors && site->action != SITE_LOAD) return false;
  unsigned first = site->uses_vectors || index < trace->loop ? 0 : trace->loop;
  for (unsigned i = index; i-- > first;) {
    if (!sites[i]) continue;
    const AccessSite *earlier = &access_sites[sites[i]];
    if (!site_is_plain(earlier)) break;
    if (earlier->action >= site->action && have_same_bytes(trace, i, index)) return true;
  }
  return false;
}

// Beside the test before it, to share its registers, or else where the flags are dead.
static void place(const Trace *trace, RacePlan *plan, unsigned index, unsigned site, unsigned earliest) {
  RaceTest *test = &plan->tests[plan->count++];
  *test = (RaceTest){index, site, instruction_at(trace, index)->operand};
  if (!site_is_plain(&access_sites[site])) return;
  unsigned previous = plan->count > 1 ? test[-1].position : 0;
  bool has_flags = !trace->positions[index].flags_live;
  TestRange range;
  for (unsigned i = index; i-- > max_size(earliest, previous);) {
    bool shares = plan->count > 1 && i == previous;
    if (!shares && (has_flags || trace->positions[i].flags_live)) continue;
    if (!express_at(&trace->positions[i], &trace->positions[index], &range)) continue;
    *test = (RaceTest){i, site, range.operand};
    has_flags = true;
  }
}

static void place_used_runs(const Trace *trace, RacePlan *plan, unsigned index, AccessSite site, uint64_t used,
                            unsigned earliest) {
  Range run;
  for (unsigned i = 0; i < TESTS_OF_ONE_LOAD && (run = take_run(&used)).size; i++) {
    site.size = (uint16_t)run.size;
    place(trace, plan, index, site_number(site), earliest);
    plan->tests[plan->count - 1].operand.offset += (int64_t)run.start;
  }
}

void race_plan_make(const Trace *trace, RacePlan *plan) {
  unsigned sites[MAX_POSITIONS], earliest = 0;
  uint64_t used[MAX_POSITIONS] = {0};
  for (unsigned i = 0; i < trace->count; i++) sites[i] = site_at(trace, i, &used[i]);
  plan->count = 0;
  for (unsigned i = 0; i < trace->count; i++) {
    const AccessSite *site = &access_sites[sites[i]];
    bool is_plain = site_is_plain(site);
    bool is_needless = sites[i] && is_plain &&
                       ((site->action == SITE_LOAD && is_stored_next(trace, sites, i)) || was_tested(trace, sites, i));
    if (sites[i] && !is_needless && used[i]) place_used_runs(trace, plan, i, *site, used[i], earliest);
    else if (sites[i] && !is_needless) place(trace, plan, i, sites[i], earliest);
    const Instruction *instruction = instruction_at(trace, i);
    if (!is_plain || is_branch(instruction) || instruction->stack != STACK_UNCHANGED) earliest = i + 1;
  }
}
