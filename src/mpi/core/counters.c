#include "mpi/core/counters.h"
#include "base/base.h"
#include "mpi/core/world.h"

uint64_t layer_counters[COUNTER_KINDS];

void counters_print(void) {
  if (!debug_switch("counts")) return;
#define X(id, text) debug_print("ranksan: rank %d: %lu %s\n", world.rank, layer_counters[COUNTER_##id], text);
  LAYER_COUNTERS(X)
#undef X
}
