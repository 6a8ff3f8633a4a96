#include "runtime/arch/x86_64/rules/lookahead_graph.h"
#include "runtime/arch/x86_64/cache/chunks.h"
#include "runtime/arch/x86_64/rules/liveness.h"

enum { MAX_COMPARED_INSTRUCTIONS = 512, MAX_COMPARED_PAIRS = 64 };

// ---- Copies of code ----

static uint64_t identity_of(const Decoded *decoded, const Instruction *instruction) {
  if (instruction->flow == FLOW_BRANCH) return hash_step(FLOW_BRANCH, instruction->condition);
  if (instruction->target) return hash_step(instruction->flow, instruction->target);
  uint64_t hash = instruction->modrm_at ? (uint64_t)instruction->operand.offset : 1;
  for (unsigned i = 0; i < instruction->length; i++)
    if (!instruction->modrm_at || i - decoded->facts.raw.disp.offset >= sizeof(int32_t))
      hash = hash_step(hash, ((const uint8_t *)instruction->pc)[i]);
  return hash;
}

// Passes over jumps and padding. Returns the identity, or 0.
static uint64_t next_that_matters(uintptr_t pc, Instruction *instruction, int *budget) {
  Decoded decoded;
  while (--*budget >= 0 && decode_at(pc, &decoded, instruction)) {
    if (instruction->flow != FLOW_JUMP && instruction->flow != FLOW_NOTHING) return identity_of(&decoded, instruction);
    pc = instruction->flow == FLOW_JUMP ? instruction->target : pc_after(instruction);
  }
  return 0;
}

typedef struct {
  uintptr_t a, b;
} Pair;

static bool is_listed(const Pair *pairs, unsigned count, Pair pair) {
  while (count && (pairs[count - 1].a != pair.a || pairs[count - 1].b != pair.b)) count--;
  return count;
}

// A pair of places that is on the list is taken to match, which is what lets loops end.
static bool is_copy(Pair start) {
  Pair pairs[MAX_COMPARED_PAIRS] = {start};
  unsigned count = 1;
  int budget = 2 * MAX_COMPARED_INSTRUCTIONS;
  for (unsigned next = 0; next < count; next++)
    for (Pair at = pairs[next];;) {
      Instruction a, b;
      uint64_t identity = next_that_matters(at.a, &a, &budget);
      if (!identity || identity != next_that_matters(at.b, &b, &budget)) return false;
      if (a.pc == b.pc || a.flow == FLOW_RETURN || a.flow == FLOW_JUMP_INDIRECT || a.flow == FLOW_TRAP) break;
      if (a.flow == FLOW_BRANCH && !is_listed(pairs, count, (Pair){a.target, b.target})) {
        if (count == MAX_COMPARED_PAIRS) return false;
        pairs[count++] = (Pair){a.target, b.target};
      }
      at = (Pair){pc_after(&a), pc_after(&b)};
      if (is_listed(pairs, count, at)) break;
    }
  return true;
}

static void compare_code(void *argument) {
  LookaheadNode **two = argument;
  lock_acquire(&translator_lock);
  *(is_copy((Pair){two[0]->pc, two[1]->pc}) ? &two[0]->same_as : &two[0]->differs_from) = two[1];
  lock_release(&translator_lock);
}

bool lookahead_same_code(const LookaheadNode *a, const LookaheadNode *b) {
  if (a->identity != b->identity) return false;
  if (a->same_as != b && a->differs_from != b) rs_with_vectors_saved(compare_code, (const LookaheadNode *[]){a, b});
  return a->same_as == b;
}

// ---- One instruction ----

static bool describe_operand(LookaheadNode *node, const Decoded *decoded, unsigned number) {
  const ZydisDecodedOperand *given = &decoded->operands[number];
  Operand *operand = &node->operands[number];
  operand->size = (uint8_t)(decoded->operands[given->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? 0 : number].size / 8);
  if (given->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
    node->immediate = given->imm.value.u;
  } else if (given->type == ZYDIS_OPERAND_TYPE_MEMORY) {
    operand->place = IN_MEMORY;
    node->memory = rm_of(node->pc, decoded, given);
  } else {
    ZydisRegister name = given->reg.value;
    if ((unsigned)slot_of(name) >= NO_REG || (name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH)) return false;
    operand->place = IN_SLOT;
    operand->slot = (uint8_t)slot_of(name);
  }
  return operand->size <= 8;
}

static bool is_plain(LookaheadNode *node, const Decoded *decoded) {
  Rule rule = node->rule;
  unsigned operands = decoded->facts.operand_count_visible;
  bool binary = rule.class == RULE_COPY || rule.class == RULE_SIGN_EXTEND || rule.class == RULE_BITWISE ||
                rule.class == RULE_MOVE_IF || rule.class == RULE_ADDRESS ||
                (rule.class == RULE_ADD && rule.variant <= SUBTRACTS) ||
                (rule.class == RULE_SHIFT && rule.variant <= RIGHT_SIGNED &&
                 decoded->operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && !node->keeps_some_flags);
  bool counts = rule.class == RULE_ADD && rule.variant & BY_ONE;
  if ((binary ? operands != 2 : rule.class != RULE_SET_IF && !counts) || decoded->facts.address_width != 64)
    return false;
  node->writes = decoded->operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
  node->reads = counts || (binary && !ignores_sources(decoded));
  if (counts) node->immediate = node->operands[1].size = 1;
  return describe_operand(node, decoded, 0) && (!binary || describe_operand(node, decoded, 1));
}

static Act act_of(LookaheadNode *node, const Decoded *decoded, const Instruction *instruction) {
  if (instruction->flow == FLOW_NOTHING || decoded->facts.mnemonic == ZYDIS_MNEMONIC_VZEROUPPER) return ACT_NOTHING;
  Rule rule = node->rule;
  bool known = rule.class < FIRST_WHOLE_RULE && (rule.class != RULE_GENERAL || rule.lane);
  bool stores = instruction->access != ACCESS_NONE && (instruction->access != ACCESS_LOAD || !instruction->only_loads);
  if (instruction->flow != FLOW_NEXT || !known || stores || instruction->writes & ~FOLLOWED_SLOTS) return ACT_EFFECT;
  return is_plain(node, decoded) ? ACT_PLAIN : ACT_OPAQUE;
}

static void describe_node(LookaheadNode *node) {
  Decoded decoded;
  Instruction instruction;
  if (!decode_at(node->pc, &decoded, &instruction)) return;
  node->next_pc = pc_after(&instruction);
  node->target = instruction.target;
  node->flow = instruction.flow;
  node->condition = instruction.condition;
  node->flags_read = instruction.flags_read;
  node->sources = sources_of(&decoded, &instruction);
  node->results = instruction.writes;
  node->keeps_some_flags = instruction.flags_killed != ALL_FLAGS;
  node->identity = identity_of(&decoded, &instruction);
  node->rule = rule_for(&decoded.facts);
  node->act = act_of(node, &decoded, &instruction);
  node->live = live_registers(node->pc, FOLLOWED_SLOTS, FOLLOWED_SLOTS);
}

typedef struct {
  LookaheadNode *root, **link;
  uintptr_t pc;
} Wanted;

static void extend(void *argument) {
  const Wanted *wanted = argument;
  lock_acquire(&translator_lock);
  LookaheadNode *root = wanted->root, *node = root->another;
  while (node && node->pc != wanted->pc) node = node->another;
  if (!node) {
    node = cache_allocate(sizeof *node);
    *node = (LookaheadNode){
        .pc = wanted->pc, .root = root, .another = root->another, .flow = FLOW_UNDECODABLE, .live = FOLLOWED_SLOTS};
    describe_node(node);
    root->another = node;
  }
  __atomic_store_n(wanted->link, node, __ATOMIC_RELEASE);
  lock_release(&translator_lock);
}

const LookaheadNode *lookahead_after(const LookaheadNode *node, bool taken) {
  LookaheadNode **link = (LookaheadNode **)&node->after[taken];
  if (!__atomic_load_n(link, __ATOMIC_ACQUIRE))
    rs_with_vectors_saved(extend, &(Wanted){node->root, link, taken ? node->target : node->next_pc});
  return *link;
}
