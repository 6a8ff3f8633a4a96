// check: ranks=0 flags=-O0,-zlazy needs=translator expect=uninit-use
// An undefined argument stays undefined while the loader binds the function, and the digits that printf makes of it
// draw no second finding when they are written out at exit.
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  int *count = malloc(sizeof *count);
  double *mean = malloc(sizeof *mean);
  printf("%d\n", *count);         // <- here
  fprintf(stdout, "%f\n", *mean); // <- here
  free(count);
  free(mean);
}
