// probe.h: probes, matched probes, and the receives of matched messages.
#pragma once
#include "mpi/core/call.h"

// ---- BY functions ----

int probe_for_message(Call *call);
int receive_matched_message(Call *call);

bool trace_probe(Call *call);      // as on_traced_call; false for other functions
void report_probed_messages(void); // those that were never received
