// verdict.h: applies a job's suppressions to the record of a finding.
#pragma once
#include "supervisor/options/options.h"
#include "supervisor/protocol/decode.h"
#include "supervisor/suppress/suppress.h"

Suppressions *suppressions_of(const Options *options); // refuses to go on if a file is bad

// Otherwise `*new_entry` is set under --gen-suppressions, for the caller to free.
bool record_is_suppressed(const Suppressions *suppressions, const Options *options, Symbols *symbols,
                          const Record *record, char **new_entry);
