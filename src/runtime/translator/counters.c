#include "runtime/translator/counters.h"
#include "runtime/modules/modules.h"

enum { SITES = 1 << 16, SITES_SHOWN = 20 };

bool counting;
uint64_t counters[COUNTER_KINDS];

// Colliding sites share a count, under the name of the latest.
typedef struct {
  uintptr_t pc;
  uint64_t steps;
} StepSite;
static StepSite *sites;

void counters_start(void) {
  counting = debug_switch("counts");
  if (counting) sites = pages_map(SITES * sizeof *sites);
}

void count_step(const Exit *step) {
  StepSite *site = &sites[(step->pc ^ step->pc >> 16) % SITES];
  site->pc = step->pc;
  site->steps++;
  counters[COUNTER_STEPS]++;
}

void counters_print(void) {
  static const char *const texts[] = {
#define X(id, text) text,
      COUNTERS(X)
#undef X
  };
  if (!counting) return;
  for (Counter counter = 0; counter < COUNTER_KINDS; counter++)
    debug_print("ranksan: %lu %s\n", counters[counter], texts[counter]);
  for (unsigned shown = 0; shown < SITES_SHOWN; shown++) {
    StepSite *most = sites;
    for (StepSite *site = sites; site < sites + SITES; site++)
      if (site->steps > most->steps) most = site;
    if (!most->steps) return;
    const Module *module = module_at(most->pc);
    debug_print("ranksan:   %lu rules at 0x%lx in %s\n", most->steps, most->pc - (module ? module->load_bias : 0),
                module ? module->path : "generated code");
    most->steps = 0;
  }
}
