# A callback's floating-point arguments and result pass through the runtime's code in their registers.
set(ARCH_GENERAL_REGISTERS_ONLY -mgeneral-regs-only)
set(ARCH_LAYER_LINK_OPTIONS "")
set(ARCH_HAS_TRANSLATOR OFF)
# A Site's link register is left out wherever a call has just overwritten it.
add_compile_options(-fsigned-char -mbranch-protection=standard -Wno-missing-field-initializers)
