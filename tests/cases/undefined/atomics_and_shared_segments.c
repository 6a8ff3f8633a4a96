// check: ranks=0 flags=-O0 needs=translator expect=uninit-use
// An atomic structure is exchanged with its padding, and a new segment is defined wherever it is attached.
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>

typedef struct {
  char tag;
  int count;
} Padded;

static int *new_segment(void) {
  int id = shmget(IPC_PRIVATE, sizeof(int), 0600), *segment = shmat(id, NULL, 0);
  shmctl(id, IPC_RMID, NULL);
  return segment;
}

int main(void) {
  Padded first, seen;
  first.tag = seen.tag = 1;
  first.count = seen.count = 2;
  _Atomic Padded shared = first;
  while (!atomic_compare_exchange_weak(&shared, &seen, first)) {
  }

  atomic_int *unset = malloc(sizeof *unset);
  int *segment = new_segment();
  memcpy(segment, unset, sizeof *segment);
  shmdt(segment);
  if (*new_segment()) return 1;

  atomic_compare_exchange_strong(unset, &(int){0}, 1); // <- here
  free(unset);
}
