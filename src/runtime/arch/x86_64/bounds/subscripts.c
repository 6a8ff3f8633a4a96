// Reads each address of unoptimised code as a sum of terms, and plans the tests of its subscripts.
// A default-integer subscript is computed whole in 32 bits and then widened, which parts the program's constants from
// the compiler's. Nothing here need be right for a finding to be: a failed test is checked against the real address.
#include "base/table.h"
#include "runtime/arch/x86_64/bounds/plan.h"
#include "runtime/arch/x86_64/cache/assembler.h"
#include "runtime/bounds/affine.h"

enum { WORD = 8, FRAME_POINTER_OFFSET = -16 };

// A register, or a slot of the frame.
typedef struct {
  Keyed key;
  Affine value;
  uint32_t block, position; // of the instruction that set it
  bool is_variable;         // so what is loaded from it is the program's value, and not part of an expression
} Holding;

typedef struct {
  Matcher matcher;
  Planner *planner;
  const Node *node;
  uint32_t index;
  Holding registers[NO_REG];
  Table slots; // by their offset from the CFA
  Symbol *symbols;
  uint32_t last_change; // of memory that is no slot of the frame, by a store or a call
} Reader;

// ---- Sums ----

static Affine constant(int64_t value) { return (Affine){.constant = value}; }
static bool is_constant(const Affine *value) { return !value->base && !value->count; }
static uint64_t number_of(const Affine *value) { return hash_words(affine_hash(value), (uint64_t)value->constant); }

static Symbol *symbol_new(Reader *reader, Symbol symbol) {
  Symbol *made = NEW(Symbol, 1);
  *made = symbol;
  made->next = reader->symbols;
  return reader->symbols = made;
}

static Affine alone(Symbol *symbol) { return (Affine){.count = 1, .terms = {{1, symbol, NULL}}}; }

static Symbol *other_symbol(Reader *reader, uint32_t position) {
  return symbol_new(reader, (Symbol){.position = position, .number = hash_words((uintptr_t)reader->symbols, position)});
}
static Affine unknown(Reader *reader) { return alone(other_symbol(reader, reader->index)); }

static Affine add(Reader *reader, Affine to, const Affine *more, int64_t factor) {
  if (more->base && (to.base || factor != 1)) return unknown(reader);
  if (more->base) to.base = more->base, to.has_anchor = more->has_anchor, to.anchor = more->anchor;
  to.constant = (int64_t)((uint64_t)to.constant + (uint64_t)more->constant * (uint64_t)factor);
  for (const Term *term = more->terms; term < more->terms + more->count; term++) {
    Term *same = to.terms;
    while (same < to.terms + to.count && (same->symbol != term->symbol || same->multiplier != term->multiplier)) same++;
    if (same == to.terms + MAX_TERMS) return unknown(reader);
    if (same == to.terms + to.count) to.terms[to.count++] = (Term){0, term->symbol, term->multiplier};
    same->coefficient = (int64_t)((uint64_t)same->coefficient + (uint64_t)term->coefficient * (uint64_t)factor);
    if (!same->coefficient) *same = to.terms[--to.count];
  }
  return to;
}

static Affine scaled(Reader *reader, const Affine *value, int64_t factor) {
  return add(reader, constant(0), value, factor);
}

static Symbol *only_symbol(const Affine *value) {
  const Term *term = value->terms;
  return value->count == 1 && !value->base && !value->constant && term->coefficient == 1 && !term->multiplier
             ? term->symbol
             : NULL;
}

// A pointer array's index is multiplied as a whole by its descriptor's span.
static bool is_span_of(const Symbol *span, const Affine *index) {
  const int64_t distance = offsetof(ArrayDescriptor, span) - offsetof(ArrayDescriptor, offset);
  for (const Term *term = index->terms; span && span->address && term < index->terms + index->count; term++)
    if (term->symbol->address && affine_hash(term->symbol->address) == affine_hash(span->address) &&
        term->symbol->address->constant + distance == span->address->constant)
      return true;
  return false;
}

static Affine product(Reader *reader, const Holding *a, const Holding *b) {
  for (int turn = 0; turn < 2; turn++) {
    const Holding *left = turn ? b : a, *right = turn ? a : b;
    Symbol *subscript = only_symbol(&left->value), *stride = only_symbol(&right->value);
    if (is_constant(&right->value)) return scaled(reader, &left->value, right->value.constant);
    if (is_span_of(stride, &left->value)) return left->value;
    if (subscript && subscript->kind == SYMBOL_SUBSCRIPT && !is_constant(&left->value))
      return (Affine){.count = 1, .terms = {{1, subscript, stride ? stride : other_symbol(reader, right->position)}}};
  }
  return unknown(reader);
}

// ---- Registers and memory ----

// What was set in another block may have come by another way. Only when it was made is kept.
static const Holding *current(Reader *reader, Holding *holding) {
  if (holding->block != reader->node->block || (!holding->value.count && !holding->position)) {
    holding->value = alone(other_symbol(reader, holding->position));
    holding->block = reader->node->block;
  }
  return holding;
}

static void assign(Reader *reader, Holding *holding, Affine value) {
  holding->value = value;
  holding->block = reader->node->block;
  holding->position = reader->index;
}

static Affine register_value(Reader *reader, Reg name) {
  if (name == RBP) return (Affine){.base = FROM_CFA, .constant = FRAME_POINTER_OFFSET};
  return current(reader, &reader->registers[name])->value;
}

static Affine address_or_number(const Reader *reader, int64_t value, bool is_relative) {
  const Module *module = reader->planner->function->module;
  bool is_address = is_relative || (!module->load_bias && range_holds(module->span, (uintptr_t)value));
  return is_address ? (Affine){.base = FROM_STATIC, .has_anchor = true, .constant = value, .anchor = value}
                    : constant(value);
}

static Affine address_of(Reader *reader) {
  Rm operand = reader->node->instruction.operand;
  if (operand.segment) return unknown(reader);
  Affine address = address_or_number(reader, operand.offset, operand.base == RIP), part;
  if (operand.base < NO_REG) part = register_value(reader, operand.base), address = add(reader, address, &part, 1);
  if (operand.base == RBP) address.has_anchor = true, address.anchor = address.constant;
  if (operand.index != NO_REG)
    part = register_value(reader, operand.index), address = add(reader, address, &part, operand.scale);
  return address;
}

static Holding *slot_at(Reader *reader, const Affine *address, bool may_add) {
  if (address->base != FROM_CFA || address->count) return NULL;
  Holding *slot = table_find(&reader->slots, (uint64_t)address->constant, 0);
  if (slot || !may_add) return slot;
  slot = table_add_new(&reader->slots, sizeof *slot, (uint64_t)address->constant, 0);
  EACH_VARIABLE(variable, reader->planner->function->facts) {
    int64_t start, size = variable->at.indirect ? WORD : variable->size;
    if (variable->flags & VARIABLE_OPEN_ENDED && !variable->at.indirect) size = sizeof(ArrayDescriptor);
    slot->is_variable |=
        offset_from_cfa(variable->at, &start) && (uint64_t)(address->constant - start) < (uint64_t)size;
  }
  return slot;
}

static Holding read_operand(Reader *reader, Operand operand) {
  Holding read = {.position = reader->index};
  if (operand.kind == OPERAND_CONSTANT) {
    read.value = address_or_number(reader, reader->node->constant, false);
  } else if (operand.kind == OPERAND_REGISTER) {
    read.value = register_value(reader, operand.name);
    read.position = reader->registers[operand.name].position;
  } else if (operand.kind == OPERAND_OTHER) {
    read.value = unknown(reader);
  } else {
    Affine address = address_of(reader);
    Holding *slot = operand.size == WORD ? slot_at(reader, &address, false) : NULL;
    if (slot && !slot->is_variable) return *current(reader, slot);
    Symbol *symbol = symbol_new(reader, (Symbol){.position = reader->index, .number = number_of(&address)});
    symbol->loaded_at = reader->index;
    if (operand.size == sizeof(int32_t) && address.base == FROM_CFA && !address.count)
      symbol->slot = (Source){SOURCE_SLOT, (int32_t)(address.constant - FRAME_POINTER_OFFSET), 0};
    if (operand.size == WORD) {
      symbol->kind = SYMBOL_LOADED;
      *(symbol->address = NEW(Affine, 1)) = address;
    }
    read.value = alone(symbol);
  }
  return read;
}

// ---- Instructions ----

static Affine widened(Reader *reader, const Affine *narrow) {
  Symbol *symbol = symbol_new(reader, (Symbol){SYMBOL_SUBSCRIPT, reader->index, .number = number_of(narrow) + 1});
  const Term *term = narrow->terms;
  if (narrow->count == 1 && !narrow->base && term->coefficient == 1 && !term->multiplier &&
      term->symbol->kind == SYMBOL_OTHER && term->symbol->slot.kind && fits_int32(2 * narrow->constant)) {
    symbol->slot = (Source){SOURCE_SLOT, term->symbol->slot.slot, narrow->constant};
    symbol->loaded_at = term->symbol->loaded_at;
  }
  return alone(symbol);
}

static Affine computed(Reader *reader) {
  const Node *node = reader->node;
  Operand to = node->operands[0], from = node->operands[1];
  switch (node->mnemonic) {
  case M(LEA): return address_of(reader);
  case M(MOV): return to.size >= 4 ? read_operand(reader, from).value : unknown(reader);
  case M(MOVSXD):
  case M(ADD):
  case M(SUB):
  case M(SHL):
  case M(NEG):
  case M(IMUL): break;
  default: return unknown(reader);
  }
  Holding right = read_operand(reader, from);
  if (node->mnemonic == M(MOVSXD)) return widened(reader, &right.value);
  Holding left = read_operand(reader, node->operands[2].kind ? node->operands[2] : to);
  if (node->mnemonic == M(IMUL)) return from.kind ? product(reader, &left, &right) : unknown(reader);
  if (node->mnemonic == M(NEG)) return scaled(reader, &left.value, -1);
  if (node->mnemonic != M(SHL)) return add(reader, left.value, &right.value, node->mnemonic == M(ADD) ? 1 : -1);
  return from.kind == OPERAND_CONSTANT && node->constant < 48 ? scaled(reader, &left.value, 1LL << node->constant)
                                                              : unknown(reader);
}

static bool has_subscript(const Affine *value) {
  for (size_t i = 0; i < value->count; i++)
    if (value->terms[i].symbol->kind == SYMBOL_SUBSCRIPT) return true;
  return false;
}

static void follow_instruction(Reader *reader) {
  const Node *node = reader->node;
  Operand to = node->operands[0];
  SlotSet written = (is_call(node) ? CALLER_SAVED_SLOTS : node->instruction.writes) & GENERAL_SLOTS;
  Rm operand = node->instruction.operand;
  if (is_call(node) || (node->writes_memory && (operand.base != RBP || operand.index != NO_REG)))
    reader->last_change = reader->index;
  if (to.kind == OPERAND_MEMORY && node->writes_memory && operand.base == RBP) {
    Affine address = address_of(reader);
    Holding *slot = slot_at(reader, &address, true);
    if (slot) assign(reader, slot, to.size == WORD && !slot->is_variable ? computed(reader) : unknown(reader));
  }
  if (node->mnemonic == M(CDQE)) {
    assign(reader, &reader->registers[RAX], widened(reader, &current(reader, &reader->registers[RAX])->value));
    return;
  }
  if (to.kind == OPERAND_REGISTER && written & SLOT(to.name) && !is_call(node)) {
    Affine value = computed(reader);
    assign(reader, &reader->registers[to.name], to.size == WORD || !has_subscript(&value) ? value : unknown(reader));
    written &= ~SLOT(to.name);
  }
  FOR_EACH_SLOT(name, written) assign(reader, &reader->registers[name], unknown(reader));
}

// ---- Tests ----

static uint32_t position_of_store(Matcher *matcher, int64_t cfa_offset) {
  const Holding *slot = table_find(&((Reader *)matcher)->slots, (uint64_t)cfa_offset, 0);
  return slot ? slot->position : 0;
}

static Source captured(Planner *planner, Symbol *symbol) {
  if (!symbol->cell && (symbol->cell = cell_new())) {
    const Node *node = &planner->graph.nodes[symbol->position];
    bool is_loaded = symbol->kind == SYMBOL_LOADED;
    Rm operand =
        is_loaded ? node->instruction.operand : at(node->mnemonic == M(CDQE) ? RAX : node->operands[0].name, 0);
    plan_action(planner, symbol->position + !is_loaded,
                (Action){.kind = ACTION_CAPTURE, .cell = symbol->cell, .operand = operand});
  }
  return (Source){symbol->cell ? SOURCE_CELL : SOURCE_NONE, .number = symbol->cell};
}

static bool is_unchanged(Reader *reader, int64_t cfa_offset, uint32_t since) {
  return reader->last_change < since && position_of_store(&reader->matcher, cfa_offset) < since;
}

// Reading a slot again is cheaper than keeping a copy.
static Source source_of(Matcher *matcher, Symbol *symbol) {
  Reader *reader = (Reader *)matcher;
  const Affine *address = symbol->address;
  if (!address)
    return symbol->slot.kind && is_unchanged(reader, symbol->slot.slot + FRAME_POINTER_OFFSET, symbol->loaded_at)
               ? symbol->slot
               : captured(reader->planner, symbol);
  if (address->base == FROM_STATIC && !address->count) return (Source){SOURCE_NUMBER, 0, address->constant};
  if (address->base == FROM_CFA && !address->count)
    return (Source){SOURCE_FRAME, 0, address->constant - FRAME_POINTER_OFFSET};
  const Symbol *pointer = address->terms->symbol;
  const Affine *slot =
      !address->base && address->count == 1 && address->terms->coefficient == 1 ? pointer->address : NULL;
  if (slot && slot->base == FROM_CFA && !slot->count && is_unchanged(reader, slot->constant, pointer->loaded_at) &&
      fits_int32(2 * address->constant))
    return (Source){SOURCE_SLOT, (int32_t)(slot->constant - FRAME_POINTER_OFFSET), address->constant};
  return captured(reader->planner, symbol);
}

static void plan_access(Reader *reader) {
  Affine address = address_of(reader);
  if (address.base && address.has_anchor && address.count)
    reader->planner->anchors[reader->index] =
        address.base == FROM_CFA ? (Location){.base = BASE_BP, .offset = address.anchor - FRAME_POINTER_OFFSET}
                                 : (Location){.base = BASE_CONSTANT, .offset = address.anchor};
  if (!has_subscript(&address)) return;
  ArrayReference found[MAX_REFERENCES];
  reader->matcher.pc = reader->node->instruction.pc;
  size_t count = match_arrays(&reader->matcher, &address, found, &reader->planner->is_covered[reader->index]);
  if (!count) return;
  BoundsCheck check = {.kind = CHECK_SUBSCRIPTS,
                       .state = check_state_new(false),
                       .function = reader->planner->function,
                       .arrays = memcpy(NEW(ArrayReference, count), found, count * sizeof *found),
                       .array_count = count};
  check_add_access(&check, reader->node, 0);
  plan_test(reader->planner, reader->index, check, reader->node->instruction.operand);
}

// GOMP_parallel takes the region and its record first. GOMP_task, which copies the record, takes its size fourth.
static void note_region(Reader *reader) {
  Affine region = register_value(reader, RDI), record = register_value(reader, RSI), size = register_value(reader, RCX);
  if (region.base == FROM_STATIC && !region.count && record.base == FROM_CFA && !record.count && is_constant(&size) &&
      (uint64_t)size.constant < WORD &&
      range_holds(reader->planner->function->module->code, (uintptr_t)region.constant))
    function_note_host(reader->planner->function, (uintptr_t)region.constant, record.constant);
}

static bool has_frame_pointer(const Graph *graph) {
  const Node *node = graph->nodes + (graph->nodes->mnemonic == M(ENDBR64));
  return graph->node_count > 3 && node->mnemonic == M(PUSH) && node->operands[0].name == RBP &&
         node[1].instruction.sum.to == RBP && node[1].instruction.sum.from == RSP;
}

void plan_subscripts(Planner *planner) {
  const Graph *graph = &planner->graph;
  if (!has_frame_pointer(graph)) return;
  Reader *reader = NEW(Reader, 1);
  reader->matcher = (Matcher){planner->function, 0, position_of_store, source_of};
  reader->planner = planner;
  for (; reader->index < graph->node_count; reader->index++) {
    reader->node = &graph->nodes[reader->index];
    if (is_plain_access(reader->node)) plan_access(reader);
    if (is_call(reader->node)) note_region(reader);
    follow_instruction(reader);
  }
  for (Symbol *symbol = reader->symbols, *next; symbol; symbol = next) {
    next = symbol->next;
    rs_private_free(symbol->address);
    rs_private_free(symbol);
  }
  table_free(&reader->slots);
  rs_private_free(reader);
}
