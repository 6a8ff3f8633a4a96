#include "runtime/arch/x86_64/bounds/graph.h"
#include "base/table.h"

enum { MAX_PARTS = 8, MAX_EDGES = 1 << 18 };

typedef struct {
  Graph *graph;
  struct {
    uint32_t first, end;
  } parts[MAX_PARTS];
  size_t part_count;
  bool is_broken; // a branch leads into the middle of an instruction
} Builder;

// ---- Decoding ----

static Operand operand_of(const ZydisDecodedOperand *operand, Node *node) {
  uint8_t size = (uint8_t)(operand->size / 8);
  if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) return (Operand){OPERAND_MEMORY, NO_REG, size};
  if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
    node->constant = operand->imm.value.s;
    return (Operand){OPERAND_CONSTANT, NO_REG, size};
  }
  int slot = operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? slot_of(operand->reg.value) : -1;
  return slot >= 0 && slot < NO_REG ? (Operand){OPERAND_REGISTER, (uint8_t)slot, size} : (Operand){0};
}

static bool decode_node(uintptr_t pc, uintptr_t end, Node *node) {
  Decoded decoded;
  if (!decode_fully(pc, end, &decoded)) return false;
  const ZydisDecodedInstruction *facts = &decoded.facts;
  *node = (Node){.mnemonic = facts->mnemonic, .is_repeated = facts->attributes & ZYDIS_ATTRIB_HAS_REP};
  instruction_describe(pc, &decoded, &node->instruction);
  for (size_t i = 0; i < min_size(facts->operand_count_visible, COUNT_OF(node->operands)); i++)
    node->operands[i] = operand_of(&decoded.operands[i], node);
  node->writes_memory = node->instruction.size && !node->instruction.only_loads && node->instruction.stack != STACK_POP;
  node->is_masked = facts->avx.mask.mode > ZYDIS_MASK_MODE_DISABLED || node->mnemonic == M(VMASKMOVPS) ||
                    node->mnemonic == M(VMASKMOVPD) || node->mnemonic == M(VPMASKMOVD) ||
                    node->mnemonic == M(VPMASKMOVQ);
  return true;
}

static bool decode_part(Builder *builder, Range code) {
  Graph *graph = builder->graph;
  if (builder->part_count == MAX_PARTS) return false;
  uint32_t first = graph->node_count;
  for (uintptr_t pc = code.start; pc < range_end(code); pc = pc_after(&graph->nodes[graph->node_count++].instruction)) {
    graph->nodes = with_room(graph->nodes, graph->node_count, sizeof(Node));
    if (graph->node_count + 1 == 1 << NODE_BITS || !decode_node(pc, range_end(code), &graph->nodes[graph->node_count]))
      return false;
  }
  builder->parts[builder->part_count].first = first;
  builder->parts[builder->part_count++].end = graph->node_count;
  return graph->node_count > first;
}

// NULL outside the function.
static Node *node_at(Builder *builder, uintptr_t pc) {
  Node *nodes = builder->graph->nodes;
  for (size_t i = 0; i < builder->part_count; i++) {
    uint32_t low = builder->parts[i].first, high = builder->parts[i].end;
    if (pc < nodes[low].instruction.pc || pc >= pc_after(&nodes[high - 1].instruction)) continue;
    while (high - low > 1) *(nodes[(low + high) / 2].instruction.pc <= pc ? &low : &high) = (low + high) / 2;
    builder->is_broken |= nodes[low].instruction.pc != pc;
    return &nodes[low];
  }
  return NULL;
}

// ---- Blocks ----

static Node *target_of(Builder *builder, const Node *node) {
  return node->instruction.target && !is_call(node) ? node_at(builder, node->instruction.target) : NULL;
}

static bool goes_on(const Node *node) {
  Flow flow = node->instruction.flow;
  return falls_through(&node->instruction) || is_call(node) || flow == FLOW_SYSCALL || flow == FLOW_TRANSACTION;
}

static bool follows(const Node *node) {
  return goes_on(node - 1) && pc_after(&node[-1].instruction) == node->instruction.pc;
}

// Padding after a jump is a block of its own, so that what comes next is seen to have no predecessor.
static void find_blocks(Builder *builder) {
  Graph *graph = builder->graph;
  bool in_padding = false;
  for (Node *node = graph->nodes, *target; node < graph->nodes + graph->node_count; node++)
    if ((target = target_of(builder, node))) target->is_leader = true;
  for (Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
    bool is_idle = node->mnemonic == M(NOP), is_cut_off = node == graph->nodes || !follows(node);
    if (node->is_leader || is_cut_off || (in_padding && !is_idle) ||
        (node[-1].instruction.target && !is_call(node - 1))) {
      graph->blocks = with_room(graph->blocks, graph->block_count, sizeof(BasicBlock));
      graph->blocks[graph->block_count++] = (BasicBlock){.first = (uint32_t)(node - graph->nodes),
                                                         .rank = NO_BLOCK,
                                                         .loop = NO_BLOCK,
                                                         .parent = NO_BLOCK,
                                                         .is_orphan = !node->is_leader && (is_cut_off || in_padding)};
      in_padding = is_idle && is_cut_off && !node->is_leader && node != graph->nodes;
      if (in_padding || node == graph->nodes) graph->blocks[graph->block_count - 1].is_orphan = false;
    }
    node->block = graph->block_count - 1;
    graph->blocks[node->block].end = (uint32_t)(node - graph->nodes) + 1;
  }
}

static void add_edge(Graph *graph, uint32_t from, uint32_t to) {
  BasicBlock *source = &graph->blocks[from], *target = &graph->blocks[to];
  source->successors = with_room(source->successors, source->successor_count, sizeof to);
  source->successors[source->successor_count++] = to;
  target->predecessors = with_room(target->predecessors, target->predecessor_count, sizeof from);
  target->predecessors[target->predecessor_count++] = from;
}

static bool connect_blocks(Builder *builder) {
  Graph *graph = builder->graph;
  size_t work = 0;
  for (uint32_t from = 0; from < graph->block_count; from++) {
    const Node *last = &graph->nodes[graph->blocks[from].end - 1], *target = target_of(builder, last);
    if (from + 1 < graph->block_count && follows(last + 1)) add_edge(graph, from, from + 1);
    if (target) add_edge(graph, from, target->block);
    if (!jumps_through_table(last)) continue;
    graph->has_jump_table = true;
    if ((work += graph->block_count) > MAX_EDGES) return false;
    for (uint32_t to = 0; to < graph->block_count; to++)
      if (graph->blocks[to].is_orphan) add_edge(graph, from, to);
  }
  return !builder->is_broken;
}

// ---- Order and loops ----

static void order_blocks(Graph *graph) {
  uint32_t *path = NEW(uint32_t, graph->block_count), *visited = NEW(uint32_t, graph->block_count);
  uint32_t *finished = NEW(uint32_t, graph->block_count), depth = 1;
  visited[0] = 1; // one more than the successors that have been followed
  while (depth) {
    uint32_t block = path[depth - 1];
    if (visited[block] > graph->blocks[block].successor_count) {
      finished[graph->order_count++] = path[--depth];
      continue;
    }
    uint32_t next = graph->blocks[block].successors[visited[block]++ - 1];
    if (!visited[next]) visited[path[depth++] = next] = 1;
  }
  graph->order = path;
  for (uint32_t rank = 0; rank < graph->order_count; rank++)
    graph->blocks[path[rank] = finished[graph->order_count - 1 - rank]].rank = rank;
  rs_private_free(visited);
  rs_private_free(finished);
}

static uint32_t outermost_of(const Graph *graph, uint32_t block) {
  if (graph->blocks[block].loop == NO_BLOCK) return block;
  for (block = graph->blocks[block].loop; graph->blocks[block].parent != NO_BLOCK;) block = graph->blocks[block].parent;
  return block;
}

// A loop is what reaches a back edge without passing its header. Inner loops come first, and then count as one block.
static void find_loops(Graph *graph) {
  uint32_t *pending = NEW(uint32_t, graph->block_count + 1);
  for (uint32_t rank = graph->order_count; rank-- > 0;) {
    uint32_t header = graph->order[rank], count = 0;
    pending[count++] = header;
    while (count) {
      const BasicBlock *block = &graph->blocks[pending[--count]];
      for (uint32_t i = 0; i < block->predecessor_count; i++) {
        uint32_t before = block->predecessors[i], before_rank = graph->blocks[before].rank;
        if (before_rank == NO_BLOCK || before_rank < rank) continue;
        graph->blocks[header].loop = header;
        if ((before = outermost_of(graph, before)) == header) continue;
        BasicBlock *member = &graph->blocks[before];
        *(member->loop == NO_BLOCK ? &member->loop : &member->parent) = header;
        pending[count++] = before;
      }
    }
  }
  rs_private_free(pending);
}

bool loop_holds(const Graph *graph, uint32_t loop, uint32_t block) {
  uint32_t holder = graph->blocks[block].loop;
  while (holder != NO_BLOCK && holder != loop) holder = graph->blocks[holder].parent;
  return holder != NO_BLOCK;
}

bool graph_build(Graph *graph, const Function *function) {
  Builder builder = {.graph = graph};
  *graph = (Graph){0};
  EACH_VARIABLE(part, function->facts) {
    Range code = {function->module->load_bias + (uintptr_t)part->at.offset, (size_t)part->size};
    if (part->flags & VARIABLE_CODE && !decode_part(&builder, code)) return false;
  }
  find_blocks(&builder);
  if (!connect_blocks(&builder)) return false;
  order_blocks(graph);
  find_loops(graph);
  for (const BasicBlock *block = graph->blocks; block < graph->blocks + graph->block_count; block++)
    graph->has_landing_pad |= block->is_orphan && block->rank == NO_BLOCK;
  return true;
}

void graph_free(Graph *graph) {
  for (uint32_t i = 0; i < graph->block_count; i++) {
    rs_private_free(graph->blocks[i].successors);
    rs_private_free(graph->blocks[i].predecessors);
  }
  rs_private_free(graph->nodes);
  rs_private_free(graph->blocks);
  rs_private_free(graph->order);
}
