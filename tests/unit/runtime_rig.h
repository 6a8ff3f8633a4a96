// runtime_rig.h: starts the runtime's base in a test, with a thread that stands in for the supervisor.
#pragma once
#include "arch_layout.h"
#include "expect.h"
#include "runtime/base/channel.h"
#include "runtime/base/mappings.h"
#include "runtime/base/thread.h"
#include "runtime/findings/findings.h"
#include "runtime/modules/modules.h"
#include "runtime/modules/stacks.h"
#include <pthread.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { RIG_FRAMES = 16, RIG_STACK_BYTES = 8 << 20 };

// What the stand-in has received.
static struct {
  size_t records[UINT8_MAX];
  FindingRecord last_finding;
  RepeatsRecord last_repeats;
  uint64_t left_out;
  Verdict verdict;
} heard;

// The tests load no device runtime.
void device_runtime_loaded(const struct link_map *map, LibraryKind kind) { EXPECT(!map && !kind); }
void device_runtime_unloaded(Range span) { EXPECT(!span.size); }

static void rig_answer(int connection, const RecordHeader *header) {
  heard.records[header->type]++;
  if (header->type == RECORD_FINDING) memcpy(&heard.last_finding, header + 1, sizeof heard.last_finding);
  if (header->type == RECORD_REPEATS) memcpy(&heard.last_repeats, header + 1, sizeof heard.last_repeats);
  if (header->type == RECORD_LEFT_OUT) heard.left_out += ((const LeftOutRecord *)(header + 1))->count;
  if (header->type == RECORD_FAILURE) fprintf(stderr, "%s\n", (const char *)(header + 1));
  if (header->type == RECORD_HELLO)
    send(connection, &(Settings){.frames = RIG_FRAMES, .undefined_values = true}, sizeof(Settings), 0);
  if (header->type == RECORD_FINDING || header->type == RECORD_END || header->type == RECORD_FAILURE)
    send(connection, &heard.verdict, sizeof heard.verdict, 0);
}

static void *rig_serve(void *listener) {
  static RecordHeader packet[MAX_RECORD / sizeof(RecordHeader)];
  for (int connection; (connection = accept((int)(intptr_t)listener, NULL, NULL)) >= 0; close(connection))
    for (ssize_t size; (size = recv(connection, packet, sizeof packet, 0)) > 0; rig_answer(connection, packet))
      EXPECT_EQUAL(packet->size, size);
  return NULL;
}

static void rig_start(void) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  size_t length = format_text(address.sun_path + 1, sizeof address.sun_path - 1, "ranksan-test-%d", getpid());
  int listener = socket(AF_UNIX, SOCK_SEQPACKET, 0);
  EXPECT(!bind(listener, (struct sockaddr *)&address, offsetof(struct sockaddr_un, sun_path) + 1 + length));
  pthread_t server;
  EXPECT(!listen(listener, 1) && !pthread_create(&server, NULL, rig_serve, (void *)(intptr_t)listener));

  channel_start(address.sun_path + 1, "/test", "/test");
  if (!layout_choose() || !pages_start())
    exit(EXIT_SKIPPED); // this machine's layout needs the second start that a test does not get
  private_heap_start();
  threads_start();
  uintptr_t top = range_end(mapping_holding((uintptr_t)&address).range);
  thread_began((Range){top - RIG_STACK_BYTES, RIG_STACK_BYTES});
  findings_start(abort);
  modules_start("/test");
  stacks_start();
}

static inline uint64_t rig_random(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005ULL + 1442695040888963407ULL;
  return state >> 24;
}
