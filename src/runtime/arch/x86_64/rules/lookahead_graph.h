// lookahead_graph.h: the code after a branch, decoded as far as reconverge.c comes to need it, and kept.
#pragma once
#include "runtime/arch/x86_64/rules/step.h"

typedef enum {
  ACT_EFFECT, // stores, calls, or changes state that has no slot
  ACT_NOTHING,
  ACT_OPAQUE, // writes only registers
  ACT_PLAIN,  // and is simple enough to be worked out
} Act;

typedef struct LookaheadNode {
  uintptr_t pc, next_pc, target;
  struct LookaheadNode *after[2];       // not taken, and taken
  struct LookaheadNode *root, *another; // the branch, and the list of all that were reached from it
  const struct LookaheadNode *same_as, *differs_from;
  struct {
    uint64_t key, arrivals;
    bool alike;
  } dry_runs[2]; // of the branch itself: the latest verdicts
  SlotSet live;  // the registers that may be read from here on
  SlotSet sources, results;
  uint64_t identity; // the same for a copy of the instruction at another address
  Flow flow;
  Act act;
  uint8_t condition;
  uint16_t flags_read;
  bool keeps_some_flags;
  // Of a plain one:
  bool reads, writes;
  Rule rule;
  Operand operands[2];
  Rm memory;
  uint64_t immediate;
} LookaheadNode;

const LookaheadNode *lookahead_after(const LookaheadNode *node, bool taken);
// Whether the code from `a` on is a copy of that from `b` on, as far as they run apart.
bool lookahead_same_code(const LookaheadNode *a, const LookaheadNode *b);
