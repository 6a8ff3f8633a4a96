// libraries: supervisor
// A collector reads the journals of a large job, in which each rank's finding lies in a module that another announced.
// The first node goes through a relay, and the others write what a relay would.
#include "expect.h"
#include "finding_packet.h"
#include "supervisor/job/heartbeat.h"
#include "supervisor/job/member.h"
#include <jansson.h>
#include <unistd.h>

enum { NODES = 1000, RANKS_PER_NODE = 100, RANKS = NODES * RANKS_PER_NODE, FINDINGS = 5, MODULE = 7 };

static void append(FILE *journal, uint32_t type, int rank, const void *body, size_t size) {
  entry_write(journal, (Entry){type, size, 100 + rank, rank}, body);
}

static void play_rank(FILE *journal, int rank) {
  append(journal, ENTRY_JOINED, rank, &(JoinedEntry){RANKS}, sizeof(JoinedEntry));
  struct {
    ModuleRecord record;
    char path[16];
  } module = {{MODULE, MODULE_PROGRAM}, "/first/program"};
  if (rank == RANKS_PER_NODE) append(journal, RECORD_MODULE, rank, &module, sizeof module);
  for (uint32_t serial = 0; rank && serial < FINDINGS; serial++) {
    FindingPacket packet = finding_packet(FAULT_INVALID_READ, serial, (CodeRef)MODULE << CODE_OFFSET_BITS | serial, 0);
    append(journal, RECORD_FINDING, rank, &packet.finding, sizeof packet - sizeof packet.header);
  }
  append(journal, ENTRY_OUTCOME, rank, &(OutcomeEntry){.ending = ENDED_BY_EXIT}, sizeof(OutcomeEntry));
}

static FILE *new_journal(const RunDir *dir) {
  FILE *journal = fdopen(journal_create(dir), "w");
  EXPECT(journal);
  return journal;
}

static void play_job(const Member *front) {
  for (int node = 1; node < NODES; node++) {
    FILE *journal = new_journal(&front->job);
    for (uint32_t source = 0; source < RANKS_PER_NODE; source++) {
      append(journal, ENTRY_SOURCE, NO_RANK, &(SourceEntry){source}, sizeof(SourceEntry));
      play_rank(journal, node * RANKS_PER_NODE + (int)source);
      append(journal, ENTRY_SOURCE_ENDED, NO_RANK, "", 0);
    }
    EXPECT(!fclose(journal));
  }
  for (int rank = 0; rank < RANKS_PER_NODE; rank++) {
    FILE *journal = new_journal(&front->dir);
    play_rank(journal, rank);
    EXPECT(!fclose(journal));
  }
}

static void test_silence(void) {
  Listener listener = {0};
  int64_t now = 0;
  while (now < 10 * SILENCE_LIMIT_MS) {
    now += 100;
    EXPECT(!heartbeat_is_lost(&listener, now / 3000, now));
  }
  EXPECT(!heartbeat_is_lost(&listener, 1, now));
  EXPECT(!heartbeat_is_lost(&listener, 1, now += 100 * SILENCE_LIMIT_MS)); // the job was suspended
  int64_t start = now;
  while (!heartbeat_is_lost(&listener, 1, now)) now += 100;
  EXPECT(now - start > SILENCE_LIMIT_MS / 2 && now - start <= SILENCE_LIMIT_MS);
}

int main(void) {
  test_silence();
  FILE *report_file = tmpfile();
  char *argv[] = {"ranksan",
                  xasprintf("--json=/dev/fd/%d", fileno(report_file)),
                  "--log-file=/dev/null",
                  "--run-dir=/dev/shm",
                  "app",
                  NULL};
  Options options;
  EXPECT(!options_parse(&options, argv, NULL));
  Member front;
  member_join(&front, &options, &(Placement){.rank = NO_RANK, .many_nodes = true}, symbols_new());
  char *directory = xstrdup(front.job.path);
  play_job(&front);
  member_settle(&front, getpid(), (OutcomeEntry){.ending = ENDED_BY_EXIT});
  EXPECT_EQUAL(member_await(&front, JOB_REPORTED).status, EXIT_FINDINGS);
  member_leave(&front);
  EXPECT(access(directory, F_OK));

  json_t *report = json_loadf(report_file, 0, NULL), *ranks;
  int complete;
  const char *module;
  EXPECT(!json_unpack(report, "{sb s[{so s[{ss}]}]}", "complete", &complete, "findings", "ranks", &ranks, "stack",
                      "module", &module));
  EXPECT(complete);
  EXPECT_EQUAL(json_array_size(json_object_get(report, "findings")), FINDINGS);
  EXPECT_EQUAL(json_array_size(ranks), RANKS - 1);
  EXPECT_TEXT(module, "/first/program");
  return 0;
}
