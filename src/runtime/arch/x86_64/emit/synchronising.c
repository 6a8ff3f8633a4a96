// What one instruction may do for the order of ranks in a shared window.
#include "runtime/arch/x86_64/decode/race_facts.h"
#include "runtime/modules/modules.h"
#include "runtime/races/sites.h"

// The locks of libc hold plain words too, which only the lock itself orders.
Synchronising rs_synchronising_of(uintptr_t pc, size_t size) {
  uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
  Instruction instruction;
  instruction_decode((uintptr_t)bytes, (uintptr_t)bytes + copy_from_program(bytes, pc, sizeof bytes), &instruction);
  if (instruction.flow == FLOW_UNDECODABLE || instruction.size != size || is_branch(&instruction))
    return SYNCHRONISES_NOT;
  CodeRef code = code_ref_of(pc);
  if (race_facts_of(&instruction).is_locked ||
      (rs_role_of(code) == MODULE_LIBC && size >= sizeof(int) && size <= sizeof(long)))
    return SYNCHRONISES_BOTH_WAYS;
  AccessSite site = {.pc = pc,
                     .code = code,
                     .size = instruction.size,
                     .action = instruction.only_loads ? SITE_LOAD : SITE_STORE,
                     .uses_vectors = (instruction.reads | instruction.writes) & (VECTOR_SLOTS | X87_SLOTS),
                     .updates = !instruction.only_loads && instruction.access == ACCESS_LOAD};
  bool polls = instruction.only_loads && size <= sizeof(long) && source_of_access(code)->yes & ACCESS_MAY_POLL;
  return polls || site_may_synchronise(&site) ? SYNCHRONISES_PERHAPS : SYNCHRONISES_NOT;
}
