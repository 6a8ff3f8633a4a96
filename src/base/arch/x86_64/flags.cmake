# For code that may interrupt any instruction of the program, with only the general registers saved.
# libgcc's helpers may use vector registers whatever we ask, and -mpopcnt keeps out the only one that would be needed.
set(ARCH_GENERAL_REGISTERS_ONLY -mgeneral-regs-only -mpopcnt)
# GCC would clear and copy a few words with a string instruction, which takes longer to start than a short MPI call takes.
set(ARCH_LAYER_LINK_OPTIONS -mmemset-strategy=vector_loop:512:noalign,rep_8byte:-1:noalign
                            -mmemcpy-strategy=vector_loop:512:noalign,loop:-1:noalign)
set(ARCH_HAS_TRANSLATOR ON) # which decodes with Zydis
