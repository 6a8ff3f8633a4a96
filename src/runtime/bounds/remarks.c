// Tests that are left out must not pass for tests that found nothing.
#include "runtime/base/channel.h"
#include "runtime/bounds/function.h"

enum { MOST_NAMED = 5 }; // functions, for each cause

static const char *const REASONS[DROP_CAUSES] = {
    [DROPPED_FOR_MISMATCH] = "the debug information does not match the code",
    [DROPPED_FOR_ANALYSIS] = "the code is too long or too irregular to analyse",
    [DROPPED_FOR_SWITCH] = "there are too many pointers to follow across a switch",
    [DROPPED_FOR_TIME] = "looking up one array after another took too much time",
};

void remark_on_dropped_tests(const VariableAnswer *facts, DropCause cause) {
  static const VariableAnswer *named[DROP_CAUSES][MOST_NAMED + 1];
  for (size_t i = 0; i <= MOST_NAMED; i++) {
    const VariableAnswer *earlier = __sync_val_compare_and_swap(&named[cause][i], NULL, facts);
    if (earlier == facts) return;
    if (earlier) continue;
    char text[256];
    format_text(text, sizeof text, "array bounds were not fully checked in %s: %s",
                i < MOST_NAMED ? facts->type.name : "further functions", REASONS[cause]);
    channel_send(RECORD_REMARK, text, strlen(text) + 1, NULL, 0);
    return;
  }
}
