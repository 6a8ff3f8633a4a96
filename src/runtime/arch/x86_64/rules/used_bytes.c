// used_bytes.c: finds the bytes of a vector load that the program throws away.
// Each byte in turn is made undefined on paper, and passed through the rules of the rest of the basic block. It is used
// if it reaches anything but a vector register, or one that is live at the end. In doubt, it is used.
#include "runtime/arch/x86_64/cache/chunks.h"
#include "runtime/arch/x86_64/rules/liveness.h"

enum { MAX_USERS = 64, MAX_DISTANCE = 1024, VECTORS = SLOT_MASK - SLOT_VECTOR, NO_CONTROL = -1 };

// Where a value that an instruction will meet can be read now. Its size is 0 if there is no such place.
typedef struct {
  Operand operand;
  uintptr_t address;
} Known;

typedef struct {
  const Operation *op;
  SlotSet reached; // the registers that may hold some of the load, before the instruction
  int control;     // the source whose value picks the bytes, if that is known
  Known value;
} User;

typedef struct Users {
  User *list; // the load itself comes first
  unsigned count;
  SlotSet live;         // at the end
  uint64_t used, check; // the last answer, and its hash with the controls that it depended on
} Users;

// ---- The instructions that the load can reach ----

static Known known_source(const Operation *op, unsigned index, const Known vectors[VECTORS]) {
  Operand source = op->sources[index];
  Known known = {0};
  if (source.place == IN_MEMORY && op->address.base == RIP) return (Known){source, (uintptr_t)op->address.offset};
  if (is_vector(source)) known = vectors[source.slot - SLOT_VECTOR];
  known.operand.extent = known.operand.size = known.operand.size >= source.size ? source.size : 0;
  return known;
}

static User user_of(const Operation *op, SlotSet reached, const Known vectors[VECTORS]) {
  bool masks = op->rule.class == RULE_BITWISE && op->rule.variant == (TABLE_FIRST & TABLE_SECOND);
  for (unsigned i = 0; i < op->source_count; i++) {
    Known value = known_source(op, i, vectors);
    bool picks = masks || (op->rule.class == RULE_REPLAY && i == (op->rule.variant & CONTROL_BITS) - 1U);
    if (picks && value.operand.size) return (User){op, reached, (int)i, value};
  }
  return (User){op, reached, NO_CONTROL, .value.address = 0};
}

// A register stays known through a move from a constant, or from another that is known.
static void follow_constants(const Instruction *instruction, Known vectors[VECTORS]) {
  bool may_move = instruction->writes & VECTOR_SLOTS && !(instruction->reads & instruction->writes) &&
                  (instruction->access == ACCESS_NONE || instruction->operand.base == RIP);
  const Operation *op = may_move ? operation_decode(instruction->pc, instruction->length, ABI_RED_ZONE) : NULL;
  Known moved = {0};
  if (op && op->rule.class == RULE_COPY && op->source_count == 1 && !op->mask.from.place)
    moved = known_source(op, 0, vectors);
  FOR_EACH_SLOT(slot, instruction->writes & VECTOR_SLOTS) vectors[slot - SLOT_VECTOR] = moved;
}

static void find_users(void *argument) {
  const Step *step = argument;
  User list[MAX_USERS];
  unsigned count = 0;
  SlotSet reached = 0, unread = 0;
  Known vectors[VECTORS];
  for (unsigned i = 0; i < VECTORS; i++)
    vectors[i] = (Known){.operand = {IN_SLOT, (uint8_t)(SLOT_VECTOR + i), .size = SLOT_BYTES}};
  uintptr_t pc = step->site.pc;
  Instruction instruction;
  lock_acquire(&translator_lock);
  for (unsigned distance = 0; (reached || !count) && count < MAX_USERS && distance < MAX_DISTANCE; distance++) {
    if (!decode_use(pc, &instruction) || is_branch(&instruction)) break;
    if (!count || instruction.reads & reached) {
      const Operation *op = count ? operation_decode(pc, instruction.length, ABI_RED_ZONE) : step->op;
      list[count++] = user_of(op, reached, vectors);
      reached |= instruction.writes & VECTOR_SLOTS;
    } else {
      reached &= ~instruction.kills;
    }
    follow_constants(&instruction, vectors);
    unread = still_unread(unread, instruction.reads, instruction.writes);
    pc = pc_after(&instruction);
  }
  Users *users = cache_allocate(sizeof *users);
  *users = (Users){cache_allocate(count * sizeof *list), count, live_registers(pc, reached, unread), 0, 0};
  memcpy(users->list, list, count * sizeof *list);
  __atomic_store_n(&((Operation *)step->op)->users, users, __ATOMIC_RELEASE);
  lock_release(&translator_lock);
}

// ---- One byte ----

static Step step_of(const User *user, const Step *load) {
  return (Step){.op = user->op, .registers = load->registers, .address = user->value.address};
}

static void pass_through_logic(Step *step, int control) {
  Bits kept;
  memset(&kept, 0xff, sizeof kept);
  if (control != NO_CONTROL) operand_value(step, step->op->sources[control], &kept);
  for (int source = 0; source < step->op->source_count; source++)
    for (unsigned word = 0; word < COUNT_OF(kept.words); word++)
      step->out[0].words[word] |= step->in[source].words[word] & (source == control ? ~0ULL : kept.words[word]);
}

// False if the rule would need values that are not known yet. `op` is a copy of the user's.
static bool pass_through(Step *step, Operation *op, const User *user) {
  int control = user->control;
  if (op->result_count != 1) return false;
  if (control != NO_CONTROL) op->sources[control] = user->value.operand;
  step->op = op;
  switch (op->rule.class) {
  case RULE_COPY: rule_copy(step); break;
  case RULE_SCALAR: rule_scalar(step); break;
  case RULE_PACK: rule_pack(step); break;
  case RULE_BITWISE: pass_through_logic(step, control); break;
  case RULE_LANEWISE: rule_lanewise(step); break;
  case RULE_LANE_ADD:
  case RULE_LANE_MULTIPLY:
  case RULE_LANE_COMPARE:
  case RULE_LANE_EXTREME:
    op->rule.variant = 0; // theirs mean other things
    rule_lanewise(step);
    break;
  case RULE_REPLAY:
    if (op->rule.variant & CONTROL_BITS && control == NO_CONTROL) return false;
    rule_replay(step);
    break;
  default: return false;
  }
  return true;
}

static bool any_bit(const Bits *bits) { return lane_undefined(bits, 0, SLOT_BYTES); }

static bool is_used(const Users *users, const Step *load, unsigned byte) {
  Bits vectors[VECTORS] = {0};
  for (const User *user = users->list; user < users->list + users->count; user++) {
    Step step = step_of(user, load);
    Operation copy = *user->op, *op = &copy;
    bool carries = false;
    for (unsigned i = 0; i < op->source_count; i++) {
      Operand source = op->sources[i];
      if (is_vector(source) && user->reached & SLOT(source.slot))
        memcpy(&step.in[i], &vectors[source.slot - SLOT_VECTOR], source.size);
      if (source.place == IN_MEMORY && user == users->list)
        for (unsigned at = byte; at < source.extent; at += source.size) step.in[i].bytes[at] = 0xff;
      carries |= any_bit(&step.in[i]);
    }
    // A mask may merge the old destination, and a gather's indices are no source.
    if (op->mask.from.place || (carries && !pass_through(&step, op, user))) return true;
    Operand result = op->results[0];
    if (op->result_count && is_vector(result)) vectors[result.slot - SLOT_VECTOR] = step.out[0];
    else if (any_bit(&step.out[0])) return true;
  }
  FOR_EACH_SLOT(slot, users->live) if (any_bit(&vectors[slot - SLOT_VECTOR])) return true;
  return false;
}

// ---- All bytes ----

static uint64_t hash_of_controls(const Users *users, const Step *load) {
  uint64_t hash = 1;
  for (const User *user = users->list; user < users->list + users->count; user++) {
    if (user->control == NO_CONTROL) continue;
    Step step = step_of(user, load);
    Bits value = {0};
    operand_value(&step, user->value.operand, &value);
    for (unsigned word = 0; word < COUNT_OF(value.words); word++) hash = hash_step(hash, value.words[word]);
  }
  return hash;
}

uint64_t used_bytes(const Step *step) {
  if (!__atomic_load_n(&step->op->users, __ATOMIC_ACQUIRE)) rs_with_vectors_saved(find_users, (void *)step);
  Users *users = step->op->users;
  if (!users->count) return low_bits(step->op->memory_size);
  uint64_t controls = hash_of_controls(users, step), used = users->used;
  if (users->check == hash_words(controls, used)) return used; // another thread may be changing both
  used = 0;
  for (unsigned byte = 0; byte < step->op->memory_size; byte++) used |= (uint64_t)is_used(users, step, byte) << byte;
  users->used = used;
  users->check = hash_words(controls, used);
  return used;
}

static bool picks_by_data(const User *user) {
  Rule rule = user->op->rule;
  return user->op->mask.from.place || rule.class == RULE_BLEND ||
         (rule.class == RULE_REPLAY && rule.variant & CONTROL_BITS && user->control == NO_CONTROL);
}

uint64_t always_used_bytes(const Step *step) {
  uint64_t used = used_bytes(step);
  const Users *users = step->op->users;
  for (const User *user = users->list; user < users->list + users->count; user++)
    if (picks_by_data(user)) return 0;
  return used;
}
