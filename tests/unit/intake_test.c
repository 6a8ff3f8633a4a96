// libraries: supervisor
// Sends damaged records through a supervisor and its collector, which must still write a well-formed report.
#include "expect.h"
#include "finding_packet.h"
#include "supervisor/rank/intake.h"
#include <jansson.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PID = 42, ROUNDS = 30000, PAGE = 4096 };

static Intake intake;
static char *fence; // reading here crashes

static size_t send_packet(const void *packet, size_t size) {
  static _Alignas(max_align_t) char answer[MAX_RECORD];
  return intake_packet(&intake, PID, memcpy(fence - size, packet, size), size, answer);
}

static void send_damaged(void) {
  FindingPacket packet = finding_packet(random() % FAULT_COUNT, random() % 50, random() % 9, random() % 9);
  unsigned char *bytes = (unsigned char *)&packet;
  size_t size = random() % 4 ? sizeof packet : random() % sizeof packet;
  packet.header.size = size;
  if (random() % 2) packet.header.type = random() % (RECORD_TIME_LIMIT + 2);
  for (long count = random() % 12; count--;) bytes[random() % sizeof packet] = random() % 2 ? random() : random() % 4;
  if (packet.header.type == RECORD_RANK)
    bytes[sizeof packet.header + 6] = 0; // millions of absent ranks take long to list
  send_packet(&packet, size);
}

int main(void) {
  fence = (char *)mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + PAGE;
  EXPECT(!mprotect(fence, PAGE, PROT_NONE));
  FILE *report_file = tmpfile();
  Options options;
  char *argv[] = {"ranksan",
                  xasprintf("--json=/dev/fd/%d", fileno(report_file)),
                  "--log-file=/dev/null",
                  "--sarif=/dev/null",
                  "--html=/dev/null",
                  "--xml-file=/dev/null",
                  "--gen-suppressions=all",
                  "app",
                  NULL};
  EXPECT(!options_parse(&options, argv, NULL));
  Placement placement = {.ranks = 1};
  Member member;
  intake = (Intake){.options = &options,
                    .placement = &placement,
                    .suppressions = suppressions_new(),
                    .symbols = symbols_new(),
                    .member = &member};
  member_join(&member, &options, &placement, intake.symbols);
  intake_start(&intake);
  intake.processes.main_pid = PID;

  struct {
    RecordHeader header;
    HelloRecord hello;
    char path[4], name[4];
  } hello = {{RECORD_HELLO, sizeof hello}, {PID, 1, true, 0}, "app", "app"};
  EXPECT_EQUAL(send_packet(&hello, sizeof hello), sizeof(Settings));
  FindingPacket sound = finding_packet(FAULT_INVALID_WRITE, 0, 1, 2);
  EXPECT_EQUAL(send_packet(&sound, sizeof sound), sizeof(uint32_t));
  sound.finding.frames = MAX_FRAMES; // more than follow; its sender waits for an answer all the same
  EXPECT_EQUAL(send_packet(&sound, sizeof sound), sizeof(uint32_t));
  srandom(1);
  for (int round = 0; round < ROUNDS; round++) send_damaged();

  intake_flush(&intake);
  member_settle(&member, PID, (OutcomeEntry){.ending = ENDED_BY_EXIT});
  EXPECT_EQUAL(member_await(&member, JOB_REPORTED).status, EXIT_FINDINGS);
  member_leave(&member);
  json_t *report = json_loadf(report_file, 0, NULL), *findings = json_object_get(report, "findings");
  EXPECT(json_is_false(json_object_get(report, "complete")));
  EXPECT(json_array_size(findings) > FAULT_COUNT / 2);
  EXPECT_TEXT(json_string_value(json_object_get(json_array_get(findings, 0), "kind")), "invalid-write");
  return 0;
}
