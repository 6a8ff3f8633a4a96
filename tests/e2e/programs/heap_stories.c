// heap_stories STORY: uses of the heap and the kernel whose outcome depends on options, or is measured.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/shm.h>

void *kept, *middle;

static void leave_each_kind(void) {
  kept = malloc(11);
  middle = (char *)calloc(22, 1) + 3;
  *(void **)malloc(33) = malloc(44);
}

static void make_list(long count) {
  while (count--) {
    void **node = malloc(24);
    *node = kept;
    kept = node;
  }
}

static void reuse_large_block(void) {
  for (int i = 0; i < 300; i++) free(memset(malloc(4 << 20), i, 4 << 20));
}

// Returns one that is live, and leaves `kept` pointing at one that is not.
static char *cycle_thin_blocks(void) {
  enum { COUNT = 5000, BYTES = 100000 };
  static char *blocks[COUNT];
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < COUNT; i++) free(blocks[i * 7919 % COUNT]);
    for (int i = 0; i < COUNT; i++) *(blocks[i] = malloc(BYTES)) = 1;
    for (int i = 0; i < COUNT; i += 50) blocks[i][BYTES / 2] = 1;
  }
  free(kept = blocks[COUNT / 2]);
  return blocks[COUNT / 2 + 1] + BYTES / 2;
}

static void misuse_thin_blocks(void) {
  const char *unwritten = cycle_thin_blocks();
  if (((char *)kept)[50000] > 1) puts("stale");
  if (*unwritten > 1) puts("unset");
}

static void pass_a_peak(void) {
  void *at_peak = malloc(3 << 20);
  kept = malloc(1 << 20);
  free(at_peak);
  middle = malloc(2 << 20);
}

// The table has no form for SHM_STAT_ANY.
static int use_undescribed_request(void) {
  struct shmid_ds status;
  int segment = shmget(IPC_PRIVATE, 1, 0600);
  int failed = shmctl(segment, SHM_STAT_ANY, &status) < 0 || status.shm_segsz != 1;
  return shmctl(segment, IPC_RMID, NULL) || failed;
}

int main(int argc, char **argv) {
  const char *story = argc == 2 ? argv[1] : "";
  if (!strcmp(story, "kinds")) leave_each_kind();
  if (!strcmp(story, "untouched")) kept = malloc(1L << 30), middle = realloc(calloc(1L << 30, 1), 2L << 30);
  if (!strcmp(story, "list")) make_list(3000000);
  if (!strcmp(story, "thin")) cycle_thin_blocks();
  if (!strcmp(story, "thin-faults")) misuse_thin_blocks();
  if (!strcmp(story, "loop")) reuse_large_block();
  if (!strcmp(story, "peak")) pass_a_peak();
  if (!strcmp(story, "request")) use_undescribed_request();
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("%ld %ld\n", usage.ru_maxrss / 1024, usage.ru_minflt);
}
