// counters.h: how often the layer took each slow path, for RANKSAN_DEBUG=counts. Threads may lose a few counts to each
// other.
#pragma once
#include <stdint.h>

#define LAYER_COUNTERS(X) \
  X(POSTS, "messages of the checker's own") \
  X(RELAYED_FRAGMENTS, "fragments sent through the library") \
  X(INBOXES_OUTGROWN, "moves to a larger inbox") \
  X(EARLY_HEADERS, "headers that came before their receive") \
  X(UNDEFINED_MESSAGES, "buffers sent with undefined bits") \
  X(SLOW_BUFFER_CHECKS, "buffers checked run by run") \
  X(OWNER_SEARCHES, "searches for the owner of marked bytes") \
  X(CLOCKS, "clocks sent") \
  X(ALIASES, "requests that were given an alias")

typedef enum {
#define X(id, text) COUNTER_##id,
  LAYER_COUNTERS(X)
#undef X
      COUNTER_KINDS
} Counter;

extern uint64_t layer_counters[COUNTER_KINDS];
#define COUNT(id) ((void)layer_counters[COUNTER_##id]++)

void counters_print(void); // if they were asked for
