// Reduces the location expressions that compilers write for memory to a base and an offset.
#include "arch_machine.h"
#include "supervisor/symbols/variables.h"
#include <stdlib.h>

static LocationBase register_base(uint64_t number) {
  return number == DWARF_BP ? BASE_BP : number == DWARF_SP ? BASE_SP : BASE_UNKNOWN;
}

static size_t expression_at(Dwarf_Die *die, unsigned name, uint64_t pc, Dwarf_Attribute *attribute, Dwarf_Op **ops) {
  size_t count;
  return dwarf_getlocation_addr(dwarf_attr(die, name, attribute), pc, ops, &count, 1) == 1 ? count : 0;
}

static Location first_operation(Dwarf_Attribute *attribute, const Dwarf_Op *op, const Viewpoint *viewpoint) {
  Dwarf_Attribute indexed;
  Dwarf_Addr address;
  int64_t operand = (int64_t)op->number;
  switch (op->atom) {
  case DW_OP_addr: return (Location){.base = BASE_MODULE, .offset = operand};
  case DW_OP_addrx:
  case DW_OP_GNU_addr_index:
    if (dwarf_getlocation_attr(attribute, op, &indexed) || dwarf_formaddr(&indexed, &address)) return (Location){0};
    return (Location){.base = BASE_MODULE, .offset = (int64_t)address};
  case DW_OP_call_frame_cfa: return (Location){.base = BASE_CFA};
  case DW_OP_fbreg:
    return (Location){.base = viewpoint->frame_base.base, .offset = viewpoint->frame_base.offset + operand};
  case DW_OP_breg0 + DWARF_BP:
  case DW_OP_breg0 + DWARF_SP: return (Location){.base = register_base(op->atom - DW_OP_breg0), .offset = operand};
  default: return (Location){0};
  }
}

Location location_of(Dwarf_Die *die, unsigned name, const Viewpoint *viewpoint) {
  Dwarf_Attribute attribute;
  Dwarf_Op *ops;
  size_t count = expression_at(die, name, viewpoint->pc, &attribute, &ops);
  if (count == 0) return (Location){0};
  Location location = first_operation(&attribute, ops, viewpoint);
  for (size_t i = 1; i < count; i++) {
    if (location.indirect && viewpoint->follows_fields && is_in_frame(location) && !location.has_field)
      location = (Location){.base = location.base, .has_field = true, .offset = location.offset};
    if (location.indirect) return (Location){0};
    if (ops[i].atom == DW_OP_deref) location.indirect = true;
    else if (ops[i].atom != DW_OP_plus_uconst) return (Location){0};
    else if (location.has_field) location.field += (int32_t)ops[i].number;
    else location.offset += (int64_t)ops[i].number;
  }
  return location;
}

Viewpoint viewpoint_in(Dwarf_Die *function, uint64_t pc) {
  Viewpoint viewpoint = {.pc = pc};
  Dwarf_Attribute attribute;
  Dwarf_Op *ops;
  if (expression_at(function, DW_AT_frame_base, pc, &attribute, &ops) != 1) return viewpoint;
  // As a frame base, unlike elsewhere, a bare register stands for the address in it.
  if (ops->atom >= DW_OP_reg0 && ops->atom <= DW_OP_reg31)
    viewpoint.frame_base.base = register_base(ops->atom - DW_OP_reg0);
  else viewpoint.frame_base = first_operation(&attribute, ops, &viewpoint);
  return viewpoint;
}

// The register that holds all of a thing, or its first word; -1 if there is none.
static int register_holding(Dwarf_Die *die, uint64_t pc) {
  Dwarf_Attribute attribute;
  Dwarf_Op *ops;
  size_t count = expression_at(die, DW_AT_location, pc, &attribute, &ops);
  if (count == 0 || ops->atom < DW_OP_reg0 || ops->atom > DW_OP_reg31) return -1;
  return count == 1 || (ops[1].atom == DW_OP_piece && ops[1].number == sizeof(void *)) ? ops->atom - DW_OP_reg0 : -1;
}

Location location_in_register(Dwarf_Die *variable, uint64_t pc) {
  Dwarf_Attribute attribute;
  Dwarf_Op *ops;
  int number = register_holding(variable, pc);
  if (number >= 0) return (Location){.base = BASE_REGISTER, .argument = (uint8_t)number};
  if (expression_at(variable, DW_AT_location, pc, &attribute, &ops) != 2 || ops[1].atom != DW_OP_stack_value)
    return (Location){0};
  if (ops->atom >= DW_OP_lit0 && ops->atom <= DW_OP_lit31)
    return (Location){.base = BASE_CONSTANT, .offset = ops->atom - DW_OP_lit0};
  if (ops->atom < DW_OP_breg0 || ops->atom > DW_OP_breg31) return (Location){0};
  return (Location){.base = BASE_REGISTER, .argument = ops->atom - DW_OP_breg0, .offset = (int64_t)ops->number};
}

// One that varies is either an expression that loads the value, or a variable that holds it.
Location location_of_bound(Dwarf_Die *range, unsigned attribute, const Viewpoint *viewpoint) {
  Dwarf_Die holder;
  int64_t constant;
  if (die_constant(range, attribute, &constant)) return (Location){.base = BASE_CONSTANT, .offset = constant};
  bool is_held = die_follow(range, attribute, &holder);
  if (is_held && size_of_variable(&holder) != sizeof(int64_t)) return (Location){0};
  Location at = is_held ? location_of(&holder, DW_AT_location, viewpoint) : location_of(range, attribute, viewpoint);
  return is_in_frame(at) && at.indirect != is_held ? (Location){.base = at.base, .offset = at.offset} : (Location){0};
}

// DWARF 4 has the same entries as GNU extensions.
static bool is_call_at(Dwarf_Die *die, uint64_t pc) {
  Dwarf_Attribute attribute;
  Dwarf_Addr returns_to;
  int tag = dwarf_tag(die);
  if (tag != DW_TAG_call_site && tag != DW_TAG_GNU_call_site) return false;
  unsigned name = tag == DW_TAG_call_site ? DW_AT_call_return_pc : DW_AT_low_pc;
  return !dwarf_formaddr(dwarf_attr(die, name, &attribute), &returns_to) && returns_to == pc + 1;
}

static Location argument_made_from(Dwarf_Die *call, int source, uint64_t pc) {
  FOR_EACH_CHILD(parameter, call) {
    Dwarf_Attribute attribute;
    Dwarf_Op *value;
    unsigned name = dwarf_hasattr(&parameter, DW_AT_call_value) ? DW_AT_call_value : DW_AT_GNU_call_site_value;
    if (expression_at(&parameter, name, pc, &attribute, &value) != 1 || value->atom != DW_OP_breg0 + source) continue;
    for (size_t i = 0; i < REGISTER_ARGUMENTS; i++)
      if (DWARF_ARGUMENTS[i] == register_holding(&parameter, pc))
        return (Location){.base = BASE_ARGUMENT, .argument = (uint8_t)i, .offset = -(int64_t)value->number};
  }
  return (Location){0};
}

Location location_among_arguments(Dwarf_Die *variable, Dwarf_Die *scope, uint64_t pc) {
  int source = register_holding(variable, pc);
  if (source < 0) return (Location){0};
  FOR_EACH_CHILD(child, scope) {
    if (is_call_at(&child, pc)) return argument_made_from(&child, source, pc);
  }
  return (Location){0};
}

bool location_from_cfa(Image *image, uint64_t pc, Location location, int64_t *offset) {
  if (location.indirect || location.has_field) return false;
  *offset = location.offset;
  if (location.base != BASE_BP && location.base != BASE_SP) return location.base == BASE_CFA;
  Dwarf_Frame *frame;
  Dwarf_Op *rule;
  size_t count;
  if (!image->cfi || dwarf_cfi_addrframe(image->cfi, pc, &frame)) return false;
  bool known = !dwarf_frame_cfa(frame, &rule, &count) && count == 1 && rule->atom == DW_OP_bregx &&
               register_base(rule->number) == location.base;
  if (known) *offset -= (int64_t)rule->number2;
  free(frame);
  return known;
}
