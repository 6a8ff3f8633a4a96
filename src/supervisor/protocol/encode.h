// encode.h: puts together the record of a finding that the supervisor itself makes.
#pragma once
#include "supervisor/protocol/decode.h"
#include "supervisor/protocol/entry.h"

// The counts of frames are those of the stacks, and a text may be NULL. The caller frees the entry.
Entry *entry_of_finding(const Record *record, int rank, int pid);
Entry *entry_of_text(uint32_t type, const char *text, int rank, int pid);
