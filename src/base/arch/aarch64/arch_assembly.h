// arch_assembly.h: macros for the port's assembly files.
// clang-format off

// An indirect call may land here, also where branch targets are enforced. This is `bti c`.
.macro CALL_TARGET
  hint #34
.endm

// Makes a frame with its record at the top, and `bytes` below that.
.macro FRAME bytes
  stp x29, x30, [sp, #-16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  mov x29, sp
  .cfi_def_cfa_register x29
  sub sp, sp, #\bytes
.endm

.macro UNFRAME
  mov sp, x29
  ldp x29, x30, [sp], #16
  .cfi_def_cfa sp, 0
  .cfi_restore x29
  .cfi_restore x30
.endm

// Stores or loads the eight argument registers at `base`.
.macro ARGUMENTS instruction, base
  \instruction x0, x1, [\base]
  \instruction x2, x3, [\base, #16]
  \instruction x4, x5, [\base, #32]
  \instruction x6, x7, [\base, #48]
.endm

// Copies the eight arguments that do not fit in registers.
.macro STACK_ARGUMENTS to, to_offset, from, from_offset
  .irp at, 0, 16, 32, 48
  ldp x9, x10, [\from, #\from_offset + \at]
  stp x9, x10, [\to, #\to_offset + \at]
  .endr
.endm

// Without the second note in every object, the linker would turn branch targets off for the whole library.
.macro NOTES
  .section .note.GNU-stack, "", %progbits
  .section .note.gnu.property, "a"
  .balign 8
  .long 4, 16, 5 // the sizes of the name and of the property; NT_GNU_PROPERTY_TYPE_0
  .asciz "GNU"
  .long 0xc0000000, 4, 1, 0 // GNU_PROPERTY_AARCH64_FEATURE_1_AND: BTI
.endm
