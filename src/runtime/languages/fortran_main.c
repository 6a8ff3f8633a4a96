// Stands between libc and the main function of a Fortran program, so that main_frame.h can save its frame.
#include "runtime/languages/main_frame.h"
#include "runtime/modules/elf_image.h"

// The whole program runs beneath the GUEST functions here.
typedef int Main(int argc, char **argv, char **envp);
typedef int StartMain(Main *main, int argc, char **argv, void *init, void *fini, void *loader_fini, void *stack_end);

static Main *program_main;

// The gap keeps the calls that follow from overwriting the frame.
GUEST static int run_below_gap(int argc, char **argv, char **envp) {
  char gap[4 * SMALLEST_PAGE];
  main_frame_expect((uintptr_t)gap, (uintptr_t)program_main);
  int status = program_main(argc, argv, envp);
  __asm__ volatile("" : : "r"(gap));
  return status;
}

GUEST static int fortran_main(int argc, char **argv, char **envp) {
  int status = run_below_gap(argc, argv, envp);
  main_frame_save();
  return status;
}

__attribute__((noipa)) static StartMain *start_main(void) { return (StartMain *)real_function("__libc_start_main"); }

static bool program_imports(const char *prefix) {
  const char *names = (const char *)image_entry(loader_state->r_map, DT_STRTAB);
  const char *end = names + image_entry(loader_state->r_map, DT_STRSZ);
  for (const char *name = names; name < end; name += strlen(name) + 1)
    if (starts_with(name, prefix)) return true;
  return false;
}

// The main function that a Fortran compiler writes begins by calling its run-time library. Linked statically, that
// still carries the names of its environment variables. It needs ftruncate for ENDFILE, which spares most other
// programs the search.
__attribute__((noipa)) static bool is_fortran(void) {
  static const char *const first_calls[] = {"_gfortran_set_args", "_FortranAProgramStart", "for_rtl_init_"};
  for (size_t i = 0; i < COUNT_OF(first_calls); i++)
    if (program_imports(first_calls[i])) return true;
  return program_imports("ftruncate") && (image_has_constant(loader_state->r_map, "GFORTRAN_STDIN_UNIT") ||
                                          image_has_constant(loader_state->r_map, "FORT_CONVERT"));
}

EXPORT GUEST int __libc_start_main(Main *main, int argc, char **argv, void *init, void *fini, void *loader_fini,
                                   void *stack_end) {
  program_main = main;
  return start_main()(is_fortran() ? fortran_main : main, argc, argv, init, fini, loader_fini, stack_end);
}
