// The formats are those of the Linux Standard Base ("Exception Frames") and DWARF 5, section 6.4.
#include "runtime/modules/cfi.h"
#include <dwarf.h>

enum { REMEMBERED_ROWS = 8 };
enum { ENCODED_FORMAT = 0x0f, ENCODED_BASE = 0x70, OPCODE_BITS = 0xc0 };
// These say whether the return address is signed. Signatures are taken off in any case.
enum { NEGATE_SIGNED_STATE = 0x2d, NEGATE_SIGNED_STATE_WITH_PC = 0x2c };

typedef const uint8_t *Cursor;

static uint64_t read_fixed(Cursor *at, size_t size) {
  uint64_t value = 0;
  memcpy(&value, *at, size);
  *at += size;
  return value;
}

static uint64_t read_leb(Cursor *at, bool is_signed) {
  uint64_t value = 0;
  unsigned shift = 0;
  uint8_t byte;
  do {
    byte = *(*at)++;
    if (shift < 64) value |= (uint64_t)(byte & 0x7f) << shift;
    shift += 7;
  } while (byte & 0x80);
  return is_signed && byte & 0x40 && shift < 64 ? value | ~0ULL << shift : value;
}
static int64_t read_unsigned(Cursor *at) { return (int64_t)read_leb(at, false); }
static int64_t read_signed(Cursor *at) { return (int64_t)read_leb(at, true); }

static uintptr_t read_encoded(Cursor *at, uint8_t encoding) {
  uintptr_t base = (encoding & ENCODED_BASE) == DW_EH_PE_pcrel ? (uintptr_t)*at : 0;
  switch (encoding & ENCODED_FORMAT) {
  case DW_EH_PE_uleb128: return base + read_unsigned(at);
  case DW_EH_PE_sleb128: return base + read_signed(at);
  case DW_EH_PE_udata2: return base + read_fixed(at, 2);
  case DW_EH_PE_sdata2: return base + (int16_t)read_fixed(at, 2);
  case DW_EH_PE_udata4: return base + read_fixed(at, 4);
  case DW_EH_PE_sdata4: return base + (int32_t)read_fixed(at, 4);
  default: return base + read_fixed(at, 8);
  }
}

// ---- Finding a function's entry ----

typedef struct {
  Cursor start, end;
} Block;

typedef struct {
  Range code;
  Block common, own; // the instructions of its CIE, then those of the FDE
  int64_t code_factor, data_factor;
  uint8_t encoding;
  bool augmented, of_signal;
} Function;

static Cursor read_length(Cursor *at) {
  uint64_t length = read_fixed(at, 4);
  if (length == UINT32_MAX) length = read_fixed(at, 8);
  return *at + length;
}

static Block read_block(Cursor *at) {
  int64_t length = read_unsigned(at);
  *at += length;
  return (Block){*at - length, *at};
}

static void read_common(Cursor at, Function *function) {
  Cursor end = read_length(&at);
  at += 4 + 1; // the id and the version
  const char *augmentation = (const char *)at;
  at += strlen(augmentation) + 1;
  function->code_factor = read_unsigned(&at);
  function->data_factor = read_signed(&at);
  read_unsigned(&at); // the return address's column
  function->augmented = *augmentation == 'z';
  Cursor data = function->augmented ? read_block(&at).start : NULL;
  for (; data && *augmentation; augmentation++) {
    if (*augmentation == 'S') function->of_signal = true;
    if (*augmentation == 'R') function->encoding = *data++;
    if (*augmentation == 'L') data++;
    if (*augmentation == 'P') read_encoded(&data, (uint8_t)read_fixed(&data, 1));
  }
  function->common = (Block){at, end};
}

// The last FDE that starts at or before `pc`, from the sorted table that linkers write.
static Cursor search_table(Cursor header, uintptr_t pc) {
  if (!header || header[2] == DW_EH_PE_omit || header[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4)) return NULL;
  Cursor at = header + 4;
  read_encoded(&at, header[1]);
  size_t low = 0, high = read_encoded(&at, header[2]);
  const struct { int32_t start, entry; } *table = (const void *)at;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (pc < (uintptr_t)header + table[middle].start) high = middle;
    else low = middle + 1;
  }
  return low ? header + table[low - 1].entry : NULL;
}

static bool find_function(const Module *module, uintptr_t pc, Function *function) {
  Cursor at = module ? search_table(module->eh_frame_hdr, pc) : NULL;
  if (!at) return false;
  *function = (Function){0};
  Cursor end = read_length(&at), link = at;
  read_common(link - read_fixed(&at, 4), function);
  function->code.start = read_encoded(&at, function->encoding);
  function->code.size = read_encoded(&at, function->encoding & ENCODED_FORMAT);
  if (function->augmented) read_block(&at);
  function->own = (Block){at, end};
  return range_holds(function->code, pc);
}

Range function_around(uintptr_t pc) {
  Function function;
  return find_function(module_at(pc), pc, &function) ? function.code : (Range){0};
}

// ---- Running its instructions ----

typedef struct {
  int64_t cfa_register, cfa_offset, bp_offset, return_offset; // the last is 0 while it is in the link register
  bool cfa_stored, outermost;
  BpKind bp;
  int32_t saved_at[DWARF_REGISTERS];
} Row;

typedef struct {
  const Function *function;
  uintptr_t pc, location;
  Row row, remembered[REMEMBERED_ROWS];
  size_t depth;
} Machine;

static void set_cfa(Row *row, int64_t dwarf_register, int64_t offset) {
  row->cfa_register = dwarf_register;
  row->cfa_offset = offset;
  row->cfa_stored = false;
}

static void set_saved(Row *row, int64_t column, BpKind kind, int64_t offset) {
  if (column == DWARF_RETURN) {
    row->outermost = kind != BP_AT_CFA || (!HAS_LINK_REGISTER && offset != RETURN_ADDRESS_OFFSET);
    row->return_offset = offset;
    if (!HAS_LINK_REGISTER) return;
  }
  if (column == DWARF_BP) row->bp = kind, row->bp_offset = offset;
  else if (column >= 0 && column < DWARF_REGISTERS) row->saved_at[column] = kind == BP_AT_CFA ? (int32_t)offset : 0;
}

// To the rule that holds on entry to any function.
static void restore(Row *row, int64_t column) {
  set_saved(row, column, column == DWARF_RETURN ? BP_AT_CFA : BP_UNCHANGED,
            HAS_LINK_REGISTER ? 0 : RETURN_ADDRESS_OFFSET);
}

// Compilers write two kinds: a stored CFA, and the linker's for a PLT, whose entries push a word after some bytes.
static void set_cfa_expression(Machine *machine, Block expression) {
  Cursor at = expression.start;
  int base = *at++ - DW_OP_breg0;
  set_cfa(&machine->row, base, read_signed(&at));
  enum { PLT_TAIL = 9, PLT_ENTRY_BYTES = 16, PLT_THRESHOLD_AT = 4 };
  if (expression.end - at == 1 && *at == DW_OP_deref) machine->row.cfa_stored = true;
  else if (expression.end - at != PLT_TAIL || *at != DW_OP_breg0 + DWARF_RETURN) machine->row.cfa_register = -1;
  else if ((int)(machine->pc % PLT_ENTRY_BYTES) >= at[PLT_THRESHOLD_AT] - DW_OP_lit0) machine->row.cfa_offset += 8;
}

static void set_saved_expression(Row *row, int64_t column, Block expression) {
  Cursor at = expression.start + 1;
  int64_t offset = read_signed(&at);
  set_saved(row, column, *expression.start == DW_OP_breg0 + DWARF_BP && at == expression.end ? BP_AT_BP : BP_UNCHANGED,
            offset);
}

// The instructions whose first operand is a register's column.
static void run_for_column(Machine *machine, uint8_t opcode, int64_t column, Cursor *at) {
  Row *row = &machine->row;
  int64_t factor = machine->function->data_factor;
  switch (opcode) {
  case DW_CFA_offset_extended: set_saved(row, column, BP_AT_CFA, read_unsigned(at) * factor); break;
  case DW_CFA_offset_extended_sf: set_saved(row, column, BP_AT_CFA, read_signed(at) * factor); break;
  case DW_CFA_GNU_negative_offset_extended: set_saved(row, column, BP_AT_CFA, -read_unsigned(at) * factor); break;
  case DW_CFA_restore_extended: restore(row, column); break;
  case DW_CFA_def_cfa: set_cfa(row, column, read_unsigned(at)); break;
  case DW_CFA_def_cfa_sf: set_cfa(row, column, read_signed(at) * factor); break;
  case DW_CFA_def_cfa_register: set_cfa(row, column, row->cfa_offset); break;
  case DW_CFA_expression: set_saved_expression(row, column, read_block(at)); break;
  case DW_CFA_val_expression: set_saved(row, column, BP_UNCHANGED, read_block(at).start - *at); break;
  case DW_CFA_register:
  case DW_CFA_val_offset:
  case DW_CFA_val_offset_sf: set_saved(row, column, BP_UNCHANGED, read_unsigned(at)); break;
  default: set_saved(row, column, BP_UNCHANGED, 0); // undefined, or the same value
  }
}

static void run_one(Machine *machine, Cursor *at) {
  const Function *function = machine->function;
  uint8_t byte = *(*at)++, opcode = byte & OPCODE_BITS ? byte & OPCODE_BITS : byte, operand = byte & ~OPCODE_BITS;
  switch (opcode) {
  case DW_CFA_nop:
  case NEGATE_SIGNED_STATE:
  case NEGATE_SIGNED_STATE_WITH_PC: break;
  case DW_CFA_advance_loc: machine->location += operand * function->code_factor; break;
  case DW_CFA_advance_loc1: machine->location += read_fixed(at, 1) * function->code_factor; break;
  case DW_CFA_advance_loc2: machine->location += read_fixed(at, 2) * function->code_factor; break;
  case DW_CFA_advance_loc4: machine->location += read_fixed(at, 4) * function->code_factor; break;
  case DW_CFA_set_loc: machine->location = read_encoded(at, function->encoding); break;
  case DW_CFA_offset: run_for_column(machine, DW_CFA_offset_extended, operand, at); break;
  case DW_CFA_restore: restore(&machine->row, operand); break;
  case DW_CFA_remember_state: machine->remembered[machine->depth++ % REMEMBERED_ROWS] = machine->row; break;
  case DW_CFA_restore_state: machine->row = machine->remembered[--machine->depth % REMEMBERED_ROWS]; break;
  case DW_CFA_def_cfa_offset: machine->row.cfa_offset = read_unsigned(at); break;
  case DW_CFA_def_cfa_offset_sf: machine->row.cfa_offset = read_signed(at) * function->data_factor; break;
  case DW_CFA_def_cfa_expression: set_cfa_expression(machine, read_block(at)); break;
  case DW_CFA_GNU_args_size: read_unsigned(at); break;
  default: run_for_column(machine, opcode, read_unsigned(at), at);
  }
}

static void run(Machine *machine, Block instructions) {
  for (Cursor at = instructions.start; at < instructions.end && machine->location <= machine->pc;)
    run_one(machine, &at);
}

static CfaKind cfa_kind(const Row *row) {
  if (row->outermost || row->cfa_offset != (int32_t)row->cfa_offset) return CFA_OUTERMOST;
  if (row->cfa_register == DWARF_SP) return row->cfa_stored ? CFA_AT_SP : CFA_SP;
  if (row->cfa_register == DWARF_BP) return row->cfa_stored ? CFA_AT_BP : CFA_BP;
  return CFA_OUTERMOST;
}

static Row row_at(const Function *function, uintptr_t pc) {
  Machine machine = {.function = function, .pc = pc, .location = function->code.start};
  run(&machine, function->common);
  run(&machine, function->own);
  return machine.row;
}

static bool fits_rule(int64_t offset) { return offset / 8 > IN_LINK_REGISTER && offset / 8 < -IN_LINK_REGISTER; }

// Compilers save registers at one end of a frame or the other, and it may be gigabytes long.
static FrameRule rule_of(const Row *row) {
  FrameRule rule = {.cfa_offset = (int32_t)row->cfa_offset, .cfa = cfa_kind(row), .bp = row->bp};
  rule.from_base = HAS_LINK_REGISTER && !row->cfa_stored && !fits_rule(row->return_offset);
  int64_t shift = rule.from_base ? row->cfa_offset : 0;
  int64_t bp = row->bp == BP_UNCHANGED ? 0 : row->bp_offset + (row->bp == BP_AT_CFA ? shift : 0);
  if (!fits_rule(bp) || !fits_rule(row->return_offset + shift)) rule.cfa = CFA_OUTERMOST;
  rule.bp_offset = (int32_t)(bp / 8);
  rule.return_offset = row->return_offset ? (int32_t)((row->return_offset + shift) / 8) : IN_LINK_REGISTER;
  return rule;
}

FrameRule cfi_rule(const Module *module, uintptr_t pc) {
  Function function;
  if (!find_function(module, pc, &function)) return (FrameRule){.cfa = CFA_UNKNOWN};
  if (function.of_signal) return (FrameRule){.cfa = CFA_SIGNAL};
  Row row = row_at(&function, pc);
  return rule_of(&row);
}

void cfi_saved_registers(const Module *module, uintptr_t pc, int32_t offsets[DWARF_REGISTERS]) {
  Function function;
  Row row = find_function(module, pc, &function) ? row_at(&function, pc) : (Row){0};
  memcpy(offsets, row.saved_at, sizeof row.saved_at);
}
