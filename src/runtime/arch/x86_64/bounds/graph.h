// graph.h: a whole function, decoded: its basic blocks and loops. Decoding needs the vector state saved.
#pragma once
#include "runtime/arch/x86_64/decode/instruction.h"
#include "runtime/bounds/function.h"

#define M(name) ZYDIS_MNEMONIC_##name

typedef struct {
  enum __attribute__((packed)) { OPERAND_OTHER, OPERAND_REGISTER, OPERAND_MEMORY, OPERAND_CONSTANT } kind;
  uint8_t name; // of a general register
  uint8_t size;
} Operand;

typedef struct {
  Instruction instruction;
  ZydisMnemonic mnemonic;
  Operand operands[3];
  int64_t constant;
  uint32_t block;
  bool writes_memory, is_masked, is_repeated, is_leader;
} Node;

enum { NO_BLOCK = UINT32_MAX };
typedef struct {
  uint32_t first, end; // nodes
  uint32_t *successors, *predecessors;
  uint32_t successor_count, predecessor_count;
  uint32_t rank;   // in reverse postorder; NO_BLOCK if it cannot be reached
  uint32_t loop;   // the header of the innermost loop that holds it, or NO_BLOCK
  uint32_t parent; // for a header: that of the next loop outwards
  bool is_orphan;  // no branch leads here: it is a case of a switch, or a landing pad
} BasicBlock;

typedef struct {
  Node *nodes; // the entry's first, and each part in order of address
  BasicBlock *blocks;
  uint32_t *order; // the blocks that can be reached, by rank
  uint32_t node_count, block_count, order_count;
  bool has_jump_table, has_landing_pad;
} Graph;

enum { NODE_BITS = 17 };
// False for a function that is too long, or whose code cannot be followed. Free the graph in either case.
bool graph_build(Graph *graph, const Function *function);
void graph_free(Graph *graph);
bool loop_holds(const Graph *graph, uint32_t loop, uint32_t block);

static inline bool is_call(const Node *node) {
  return node->instruction.flow == FLOW_CALL || node->instruction.flow == FLOW_CALL_INDIRECT;
}
static inline bool jumps_through_table(const Node *node) {
  return node->instruction.flow == FLOW_JUMP_INDIRECT && node->instruction.operand.base != RIP;
}
static inline bool is_register(Operand operand, unsigned size) {
  return operand.kind == OPERAND_REGISTER && operand.size == size;
}
// A load or a store of the bytes that its memory operand names.
static inline bool is_plain_access(const Node *node) {
  const Instruction *instruction = &node->instruction;
  return (instruction->access == ACCESS_LOAD || instruction->access == ACCESS_STORE) && !node->is_masked &&
         instruction->flow == FLOW_NEXT && instruction->stack == STACK_UNCHANGED && !instruction->operand.segment;
}
