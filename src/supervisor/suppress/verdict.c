#include "supervisor/suppress/verdict.h"
#include "supervisor/base/system.h"
#include "supervisor/report/finding.h"
#include "supervisor/report/stack.h"

Suppressions *suppressions_of(const Options *options) {
  Suppressions *set = suppressions_new();
  for (size_t i = 0; i < options->suppressions.count; i++) {
    const char *problem = suppressions_load(set, options->suppressions.items[i]);
    if (problem) refuse("%s", problem);
  }
  return set;
}

// Symbols are read only when there are suppressions to match or to write.
bool record_is_suppressed(const Suppressions *suppressions, const Options *options, Symbols *symbols,
                          const Record *record, char **new_entry) {
  if (!options->suppressions.count && !options->generate_suppressions) return false;
  Stack stack = stack_whole(symbols, &record->stack);
  Suspect suspect = {.kind = kind_of(&record->finding),
                     .fault = record->finding.fault,
                     .leak = leak_of(&record->finding),
                     .numbers = record->finding.numbers,
                     .texts = (char *const *)record->texts,
                     .frames = stack.frames,
                     .frame_count = stack.count};
  bool suppressed = suppressions_match(suppressions, &suspect);
  if (!suppressed && options->generate_suppressions) {
    size_t size;
    FILE *out = open_memstream(new_entry, &size);
    suppression_write(out, &suspect);
    fclose(out);
  }
  stack_free(&stack);
  return suppressed;
}
