#include "runtime/translator/code.h"
#include "runtime/base/mappings.h"
#include "runtime/modules/modules.h"
#include <sys/mman.h>

enum { MAX_ALTERED = 64, REMEMBERED = 8 };

// Parts of modules that the program has made writable, or not executable. The kernel is asked about these.
static Range altered[MAX_ALTERED];
static size_t altered_count;
// The kernel's latest answers. It takes long to give one.
static Range executable[REMEMBERED];
static size_t answers;

void code_note_change(Range range, int protection) {
  for (size_t i = 0; i < REMEMBERED; i++)
    if (ranges_overlap(executable[i], range)) executable[i].size = 0;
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
    if (range_holds(executable[i], pc)) return (CodeSpan){CODE_VOLATILE, executable[i]};
  Mapping mapping = mapping_holding(pc);
  if (!(mapping.protection & PROT_EXEC)) return (CodeSpan){CODE_NONE, {pc, 0}};
  // An instruction may run on into the next mapping.
  Mapping next = mapping_holding(range_end(mapping.range));
  if (next.protection & PROT_EXEC) mapping.range.size += next.range.size;
  return (CodeSpan){CODE_VOLATILE, executable[answers++ % REMEMBERED] = mapping.range};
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
