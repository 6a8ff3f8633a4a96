#include "runtime/modules/unwind.h"
#include "arch_layout.h"
#include "runtime/base/thread.h"
#include "runtime/modules/cfi.h"

enum { RULE_CACHE_BITS = 14, PROBED_PAGES = 32, MAX_HIDDEN_FRAMES = 64 };
#define INLINE static inline __attribute__((always_inline))

// ---- Rules, cached by address ----

typedef union {
  FrameRule rule;
  uint64_t word;
} RuleWord;
_Static_assert(sizeof(RuleWord) == sizeof(uint64_t), "a rule is one word");

// Threads share it without a lock: `seal` fits only when all three words come from one writer.
typedef struct __attribute__((aligned(32))) {
  uint64_t seal, rule;
  CodeRef code;
} CachedRule;
static CachedRule *rule_cache;

void unwind_start(void) { rule_cache = pages_map(sizeof *rule_cache << RULE_CACHE_BITS); }

// Code with no table, generated or written by hand, gets the benefit of the doubt: it may keep a frame pointer.
static const FrameRule FRAME_POINTER_RULE = {
    .cfa_offset = 16, .bp_offset = -2, .cfa = CFA_BP, .bp = BP_AT_CFA, .return_offset = -1};

__attribute__((noinline)) static RuleWord read_rule(uintptr_t pc, CodeRef *code) {
  const Module *module = module_at(pc);
  RuleWord found = {0};
  found.rule = cfi_rule(module, pc);
  if (found.rule.cfa == CFA_UNKNOWN)
    found.rule = is_signal_return(pc + 1) ? (FrameRule){.cfa = CFA_SIGNAL} : FRAME_POINTER_RULE;
  found.rule.hidden = module && module->role == MODULE_RANKSAN;
  found.rule.of_libc = module && module->role == MODULE_LIBC;
  *code = code_ref_of(pc);
  return found;
}

INLINE FrameRule rule_at(uintptr_t pc, CodeRef *code) {
  uint64_t hash = hash_step(0, pc), key = hash + __atomic_load_n(&modules_generation, __ATOMIC_RELAXED) + 1;
  volatile CachedRule *cached = &rule_cache[hash >> (64 - RULE_CACHE_BITS)];
  RuleWord found = {.word = cached->rule};
  *code = cached->code;
  if (UNLIKELY(cached->seal != (key ^ found.word ^ *code * 3))) {
    CodeRef read;
    found = read_rule(pc, &read);
    cached->rule = found.word;
    cached->code = *code = read;
    cached->seal = key ^ found.word ^ read * 3;
  }
  return found.rule;
}

// ---- Reading the stack ----

// For stacks other than the thread's own: those of coroutines and signal handlers.
__attribute__((noinline)) static bool probe(uintptr_t address) {
  static THREAD_LOCAL uintptr_t readable[PROBED_PAGES];
  uintptr_t page = address / SMALLEST_PAGE;
  if (address % 8 || !page) return false;
  if (readable[page % PROBED_PAGES] == page) return true;
  if (!page_is_readable(address)) return false;
  readable[page % PROBED_PAGES] = page;
  return true;
}

INLINE bool read_word(const Walk *walk, uintptr_t address, uintptr_t *word) {
  if (UNLIKELY(!range_holds(walk->readable, address) && !probe(address))) return false;
  *word = load_word((const void *)address);
  return true;
}

INLINE void depend_on(Walk *walk, uintptr_t address, uintptr_t value) {
  WalkInputs *inputs = walk->inputs;
  if (!inputs) return;
  intptr_t offset = (intptr_t)(address - walk->first_sp);
  if (UNLIKELY(inputs->count >= MAX_WALK_INPUTS || offset != (int32_t)offset)) {
    inputs->count = MAX_WALK_INPUTS + 1;
    return;
  }
  inputs->words[inputs->count].offset = (int32_t)offset;
  inputs->words[inputs->count++].value = value;
}

INLINE bool read_input(Walk *walk, uintptr_t address, uintptr_t *word) {
  if (!read_word(walk, address, word)) return false;
  depend_on(walk, address, *word);
  return true;
}

// Optimised code keeps any value in bp, so it is an input only once a rule uses it.
INLINE uintptr_t use_bp(Walk *walk) {
  if (walk->bp_slot) depend_on(walk, walk->bp_slot, walk->site.bp);
  else if (walk->bp_is_first && walk->inputs) walk->inputs->uses_bp = true;
  walk->bp_slot = 0;
  return walk->site.bp;
}

INLINE bool load_bp(Walk *walk, uintptr_t slot) {
  walk->bp_slot = slot;
  walk->bp_is_first = false;
  return read_word(walk, slot, &walk->site.bp);
}

INLINE Range readable_above(uintptr_t sp) {
  Range stack = this_thread.stack;
  return range_holds(stack, sp + 8) ? (Range){sp, range_end(stack) - 7 - sp} : (Range){0};
}

// ---- Stepping ----

INLINE bool step_over_signal(Walk *walk) {
  const ucontext_t *saved = (const ucontext_t *)(walk->site.sp + SIGNAL_CONTEXT_OFFSET);
  uintptr_t link = 0;
  if (HAS_LINK_REGISTER && !read_input(walk, (uintptr_t)context_link(saved), &link)) return false;
  site_set_link(&walk->site, link);
  if (!read_input(walk, (uintptr_t)context_pc(saved), &walk->site.pc) ||
      !read_input(walk, (uintptr_t)context_sp(saved), &walk->site.sp) || !load_bp(walk, (uintptr_t)context_bp(saved)))
    return false;
  walk->readable = (Range){0}; // the signal may have come because the stack pointer is wrong
  return true;
}

// The register has it only where the walk began, or was interrupted. No word of the stack shows when it changes.
INLINE bool take_link(Walk *walk, uintptr_t *return_address) {
  if (walk->inputs) walk->inputs->count = MAX_WALK_INPUTS + 1;
  *return_address = site_link(&walk->site);
  return *return_address;
}

INLINE bool step(Walk *walk, FrameRule rule) {
  uintptr_t cfa, return_address;
  if (LIKELY(rule.cfa == CFA_SP)) cfa = walk->site.sp + rule.cfa_offset;
  else if (LIKELY(rule.cfa == CFA_BP)) cfa = use_bp(walk) + rule.cfa_offset;
  else if (rule.cfa == CFA_SIGNAL) return step_over_signal(walk);
  else if (rule.cfa == CFA_OUTERMOST ||
           !read_input(walk, (rule.cfa == CFA_AT_BP ? use_bp(walk) : walk->site.sp) + rule.cfa_offset, &cfa))
    return false;
  uintptr_t saved = HAS_LINK_REGISTER && rule.from_base ? cfa - rule.cfa_offset : cfa;
  if (HAS_LINK_REGISTER && rule.return_offset == IN_LINK_REGISTER) {
    if (!take_link(walk, &return_address)) return false;
  } else {
    walk->return_slot = HAS_LINK_REGISTER ? saved + 8L * rule.return_offset : return_address_slot(cfa);
    // Only our own code moves to another stack, which may lie below.
    if (UNLIKELY(cfa <= walk->site.sp && !rule.hidden) || !read_input(walk, walk->return_slot, &return_address))
      return false;
  }
  if (rule.bp != BP_UNCHANGED && !load_bp(walk, (rule.bp == BP_AT_CFA ? saved : use_bp(walk)) + 8L * rule.bp_offset))
    return false;
  return_address = without_signature(return_address);
  site_set_link(&walk->site, 0);
  walk->site.pc = return_address - 1;
  walk->site.sp = cfa;
  return return_address > SMALLEST_PAGE && !(return_address >> ADDRESS_BITS);
}

// Steps over our own frames, and gives the rule of the one that the walk then stands at.
INLINE bool reach_visible(Walk *walk, FrameRule *rule, CodeRef *code) {
  for (int hidden = 0; hidden < MAX_HIDDEN_FRAMES; hidden++) {
    *rule = rule_at(walk->site.pc, code);
    if (LIKELY(!rule->hidden)) return true;
    if (!step(walk, *rule)) break;
  }
  return false;
}

INLINE Walk begin(const Site *site, WalkInputs *inputs) {
  if (inputs) inputs->count = 0, inputs->uses_bp = false;
  return (Walk){.site = *site,
                .first_sp = site->sp,
                .readable = readable_above(site->sp),
                .bp_is_first = true,
                .ended = !site->pc,
                .inputs = inputs};
}

Walk walk_from(const Site *site, WalkInputs *inputs) { return begin(site, inputs); }

bool walk_next(Walk *walk, Frame *frame) {
  FrameRule rule;
  if (walk->ended || !reach_visible(walk, &rule, &frame->code)) return false;
  frame->sp = walk->site.sp;
  frame->bp = walk->site.bp;
  walk->return_slot = 0;
  walk->ended = !step(walk, rule);
  frame->return_slot = walk->return_slot;
  walk->at_bottom = rule.cfa == CFA_OUTERMOST;
  frame->cfa = walk->site.sp;
  return true;
}

size_t walk_codes(const Site *site, CodeRef codes[MAX_FRAMES], size_t depth, WalkInputs *inputs) {
  Walk walk = begin(site, inputs);
  size_t count = 0, counted = 0;
  FrameRule rule;
  while (!walk.ended && reach_visible(&walk, &rule, &codes[count])) {
    counted += counted || !rule.of_libc;
    walk.ended = ++count == MAX_FRAMES || counted == depth || !step(&walk, rule);
  }
  return count;
}

bool unwind_registers(ucontext_t *context) {
  Site site = site_of_context(context);
  Walk walk = begin(&site, NULL);
  CodeRef code;
  if (!step(&walk, rule_at(site.pc, &code))) return false;
  int32_t offsets[DWARF_REGISTERS];
  cfi_saved_registers(module_at(site.pc), site.pc, offsets);
  for (unsigned i = 0; i < DWARF_REGISTERS; i++)
    if (offsets[i]) copy_from_program(context_dwarf_register(context, i), walk.site.sp + offsets[i], sizeof(uintptr_t));
  *context_pc(context) = walk.site.pc;
  *context_sp(context) = walk.site.sp;
  *context_bp(context) = walk.site.bp;
  return true;
}

size_t rs_frames_at(const Site *site, Frame *frames, size_t room) {
  Walk walk = begin(site, NULL);
  size_t count = 0;
  while (count < room && walk_next(&walk, &frames[count])) count++;
  return count;
}
