// What a failed CHECK does. It is for ranksan's own bugs: a fault in the program is a finding.
#include "runtime/modules/modules.h"

static size_t describe_instruction(char *text, size_t room, uintptr_t pc) {
  const Module *module = module_at(pc);
  size_t length = format_text(text, room, ", at %s+0x%lx, bytes", module ? module->path : "generated code",
                              module ? pc - module->load_bias : pc);
  uint8_t bytes[LONGEST_INSTRUCTION];
  size_t count = copy_from_program(bytes, pc, sizeof bytes);
  for (size_t i = 0; i < count; i++)
    length += format_text(text + length, room - length, " %x%x", bytes[i] >> 4, bytes[i] & 15);
  return length;
}

void check_failed(uintptr_t pc, const char *condition, const char *file, int line) {
  locks_abandon();
  char why[MAX_TEXT];
  size_t length = format_text(why, sizeof why, "internal error: `%s` is false (%s:%d) in thread %ld", condition,
                              base_name(file), line, RAW_SYSCALL(SYS_gettid));
  if (pc) describe_instruction(why + length, sizeof why - length, pc);
  rs_fail(why);
}
