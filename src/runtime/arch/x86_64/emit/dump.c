#include "runtime/arch/x86_64/emit/dump.h"
#include "runtime/arch/x86_64/rules/rules.h"
#include "runtime/base/mappings.h"
#include "runtime/modules/modules.h"
#include <fcntl.h>
#include <linux/limits.h>

static uintptr_t asked_address(void) {
  static uintptr_t address = UINTPTR_MAX;
  if (address != UINTPTR_MAX) return address;
  const char *text = debug_switch("block");
  if (text && starts_with(text, "0x")) text += 2;
  return address = text ? read_hexadecimal(&text) : 0;
}

static size_t print_instruction(uintptr_t at, uintptr_t end, bool with_rule) {
  ZydisDisassembledInstruction line;
  if (!ZYAN_SUCCESS(ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, at, (void *)at, end - at, &line))) return 1;
  debug_print("  %lx  %s%s%s\n", at, line.text, with_rule ? "  ; " : "", with_rule ? rule_name(&line.info) : "");
  return line.info.length;
}

static void print_code(const char *title, const uint8_t *start, const uint8_t *end) {
  debug_print(" %s\n", title);
  while (start < end) start += print_instruction((uintptr_t)start, (uintptr_t)end, false);
}

// perf looks for the names of generated code in this file.
static void name_for_perf(const Trace *trace, const char *part, const uint8_t *start, const uint8_t *end) {
  char text[PATH_MAX];
  format_text(text, sizeof text, "/tmp/perf-%ld.map", RAW_SYSCALL(SYS_getpid));
  long file = RAW_SYSCALL(SYS_open, text, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
  const Module *module = module_at(trace->block->pc);
  size_t length = format_text(text, sizeof text, "%lx %lx %s %s 0x%lx %s\n", (uintptr_t)start, (size_t)(end - start),
                              trace->path == PATH_FAST ? "fast" : "slow", part,
                              trace->block->pc - (module ? module->load_bias : 0), module ? module->path : "");
  RAW_SYSCALL(SYS_write, file, text, length);
  RAW_SYSCALL(SYS_close, file);
}

void dump_if_asked(const Trace *trace, const uint8_t *hot_start, const uint8_t *cold_start) {
  if (debug_switch("perf")) {
    name_for_perf(trace, "hot", hot_start, trace->hot->at);
    name_for_perf(trace, "cold", cold_start, trace->cold->at);
  }
  uintptr_t address = asked_address();
  if (!address) return;
  const Module *module = module_at(trace->block->pc);
  bool asked = false;
  for (const Position *position = trace->positions; position < trace->positions + trace->count; position++)
    asked |= position->instruction.pc == address || (module && position->instruction.pc - module->load_bias == address);
  if (!asked) return;
  debug_print("%s path of %lx\n", trace->path == PATH_FAST ? "fast" : "slow", trace->block->pc);
  for (const Position *position = trace->positions; position < trace->positions + trace->count; position++)
    print_instruction(position->instruction.pc, pc_after(&position->instruction), true);
  print_code("hot", hot_start, trace->hot->at);
  print_code("cold", cold_start, trace->cold->at);
}
