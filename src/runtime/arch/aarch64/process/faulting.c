// Decodes as much of an instruction as explains a signal. The encodings are those of the Arm Architecture Reference
// Manual, "A64 instruction set encoding".
#include "runtime/process/faulting.h"

static unsigned field(uint32_t code, unsigned low, unsigned width) { return code >> low & ((1U << width) - 1); }

static size_t scalar_bytes(uint32_t code) { return 1UL << field(code, 30, 2); }
static size_t exclusive_bytes(uint32_t code) { // of a pair, the instruction has two sizes
  bool is_pair = field(code, 21, 1) && !field(code, 23, 1);
  return is_pair ? 8UL << field(code, 30, 1) : scalar_bytes(code);
}
static size_t vector_bytes(uint32_t code) { return field(code, 23, 1) ? 16 : scalar_bytes(code); }
static size_t scalar_pair_bytes(uint32_t code) { return 8UL << field(code, 31, 1); }
static size_t vector_pair_bytes(uint32_t code) { return 8UL << field(code, 30, 2); }
static size_t unknown_bytes(uint32_t code) { return (void)code, 0; }

// It reads if it has any of the bits `reads`, and otherwise writes.
typedef struct {
  uint32_t mask, value, reads;
  size_t (*bytes)(uint32_t code);
  bool needs_alignment;
  const char *name;
} AccessClass;
enum { ALWAYS = -1, NEVER = 0, LOAD_BIT = 1 << 22, OPERATION_BITS = 3 << 22 };

static const AccessClass classes[] = {
    {0x3fa07c00, 0x08a07c00, NEVER, scalar_bytes, true, "cas"},
    {0x3f000000, 0x08000000, LOAD_BIT, exclusive_bytes, true, "an exclusive or ordered access"},
    {0x3ffffc00, 0x38bfc000, ALWAYS, scalar_bytes, true, "ldapr"},
    {0x3f200c00, 0x38200000, NEVER, scalar_bytes, true, "an atomic operation"},
    {0x3f200c00, 0x19000000, OPERATION_BITS, scalar_bytes, true, "an ordered access"},
    {0x3e000000, 0x38000000, OPERATION_BITS, scalar_bytes, false, "a load or store"},
    {0x3e000000, 0x3c000000, LOAD_BIT, vector_bytes, false, "a load or store"},
    {0x3e000000, 0x28000000, LOAD_BIT, scalar_pair_bytes, false, "a load or store of a pair"},
    {0x3e000000, 0x2c000000, LOAD_BIT, vector_pair_bytes, false, "a load or store of a pair"},
    {0xbe000000, 0x0c000000, LOAD_BIT, unknown_bytes, false, "a load or store of a structure"},
    {0xfe000000, 0xe4000000, NEVER, unknown_bytes, false, "an SVE store"},
    {0xffffffe0, 0xd50b7420, NEVER, unknown_bytes, false, "dc zva"},
};

static const AccessClass *class_of(uint32_t code) {
  for (const AccessClass *row = classes; row < classes + COUNT_OF(classes); row++)
    if ((code & row->mask) == row->value) return row;
  return NULL;
}

static bool fetch(const ucontext_t *context, uint32_t *code) {
  uintptr_t pc = *context_pc(context);
  return pc % sizeof *code == 0 && copy_from_program(code, pc, sizeof *code) == sizeof *code;
}

// The kernel's record of the exception knows, also for an instruction that copies. An emulator may not supply it.
bool context_fault_was_write(const ucontext_t *context) {
  enum { DATA_ABORT = 0x24, CLASS_SHIFT = 26, WRITE_NOT_READ = 1 << 6 };
  for (const struct _aarch64_ctx *record = (const void *)context->uc_mcontext.__reserved; record->size;
       record = (const void *)((const char *)record + record->size)) {
    if (record->magic != ESR_MAGIC) continue;
    uint64_t syndrome = ((const struct esr_context *)record)->esr;
    return field((uint32_t)syndrome, CLASS_SHIFT, 6) == DATA_ABORT && syndrome & WRITE_NOT_READ;
  }
  uint32_t code;
  const AccessClass *class = fetch(context, &code) ? class_of(code) : NULL;
  return class && !(code & class->reads);
}

static bool authenticates_return(uint32_t code) {
  enum { KEY_B = 1 << 6, RETURN_KEY_B = 1 << 10 };
  return (code & ~KEY_B) == 0xd50323bf /* autiasp */ || (code & ~RETURN_KEY_B) == 0xd65f0bff /* retaa */;
}

// A branch never faults itself: the fetch at its target does. After a return, the link register holds that target.
Faulting faulting_instruction(const ucontext_t *context) {
  const ScalarState *state = context_scalars(context);
  uintptr_t link = *context_link(context);
  uint32_t code;
  if (!fetch(context, &code) || state->fault_address == state->pc)
    return (Faulting){.name = "this instruction", .has_jumped = true, .returns = link << 8 == state->pc << 8};

  Faulting faulting = {.name = code >> 16 ? "this instruction" : "these bytes, which are no instruction"};
  if ((code & 0xffe0001f) == 0xd4200000) return (Faulting){.name = "brk", .traps = true};
  if (authenticates_return(code)) return (Faulting){.authenticates = true, .target = without_signature(link)};
  const AccessClass *class = class_of(code);
  if (!class) return faulting;
  size_t bytes = class->bytes(code);
  faulting.name = class->name;
  faulting.operands[faulting.operand_count++] =
      (MemoryOperand){{state->fault_address, bytes}, class->needs_alignment ? bytes : 1, !(code & class->reads)};
  return faulting;
}
