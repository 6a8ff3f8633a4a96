#include "runtime/translator/code.h"
#include "runtime/base/mappings.h"
#include "runtime/modules/modules.h"
#include <sys/mman.h>

enum { MAX_ALTERED = 64, REMEMBERED = 8 };

// Parts of modules that the program has made writable, or not executable. The kernel is asked about these.
static Range altered[MAX_ALTERED];
static size_t altered_count;
// What the kernel said last, which takes it long, and what the program last made executable.
static struct {
  Range range;
  size_t margin; // if the range may go on, an instruction that begins this near its end may not lie within it
} executable[REMEMBERED];

static Range remember(Range range, size_t margin) {
  static size_t count;
  size_t at = 0;
  while (at < REMEMBERED && executable[at].range.size) at++;
  executable[at < REMEMBERED ? at : count++ % REMEMBERED] = (__typeof__(*executable)){range, margin};
  return range;
}

void code_note_change(Range range, int protection) {
  for (size_t i = 0; i < REMEMBERED; i++)
    if (ranges_overlap(executable[i].range, range)) executable[i].range.size = 0;
  if (protection != UNMAPPED && protection & PROT_EXEC) remember(range, MAX_INSTRUCTION);
  for (size_t i = altered_count; i--;)
    if (range_contains(range, altered[i])) altered[i] = altered[--altered_count];
  if (protection == UNMAPPED || protection == (PROT_READ | PROT_EXEC)) return;
  const Module *module = module_at(range.start);
  if (!module || !ranges_overlap(module->code, range)) return;
  if (altered_count == MAX_ALTERED) { // too many to tell apart
    altered_count = 0;
    range = (Range){0, SIZE_MAX};
  }
  altered[altered_count++] = range;
}

static CodeSpan volatile_span_at(uintptr_t pc) {
  for (size_t i = 0; i < REMEMBERED; i++)
    if (range_contains(executable[i].range, (Range){pc, executable[i].margin + 1}))
      return (CodeSpan){CODE_VOLATILE, executable[i].range};
  Mapping mapping = mapping_holding(pc);
  if (!(mapping.protection & PROT_EXEC)) return (CodeSpan){CODE_NONE, {pc, 0}};
  // An instruction may run on into the next mapping.
  Mapping next = mapping_holding(range_end(mapping.range));
  if (next.protection & PROT_EXEC) mapping.range.size += next.range.size;
  return (CodeSpan){CODE_VOLATILE, remember(mapping.range, 0)};
}

CodeSpan code_span_at(uintptr_t pc) {
  const Module *module = module_at(pc);
  if (!module || !range_holds(module->code, pc)) return volatile_span_at(pc);
  for (size_t i = 0; i < altered_count; i++)
    if (ranges_overlap(altered[i], (Range){pc, MAX_EXTENT})) return volatile_span_at(pc);
  return (CodeSpan){CODE_STABLE, module->code};
}

bool code_is_ours(uintptr_t pc) {
  const Module *module = module_at(pc);
  return module && module->role == MODULE_RANKSAN && !lies_between(pc, __start_ranksan_guest, __stop_ranksan_guest);
}
