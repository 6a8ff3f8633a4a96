// check: ranks=0 flags=-O0,-lgc needs=translator expect=uninit-use
// The collector reads unwritten slots of the stack on purpose. The program's own use of one is still a fault.
#include <gc.h>
#include <stdio.h>

static void collect(int *slots) {
  for (int i = 0; i < 1000; i++) *(int *)GC_MALLOC(64) = slots[i % 8];
  GC_gcollect();
}

int main(void) {
  int unset[8];
  GC_INIT();
  collect(unset);
  if (unset[3] == 77) puts("by chance"); // <- here
}
