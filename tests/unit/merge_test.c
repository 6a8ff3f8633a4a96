// libraries: supervisor
#include "expect.h"
#include "finding_packet.h"
#include "supervisor/base/clean.h"
#include "supervisor/report/merge.h"
#include "supervisor/report/ranks.h"
#include "supervisor/report/sentence.h"

enum { MODULE = 1 };
static Options options;

static CodeRef code(uint64_t offset) { return (CodeRef)MODULE << CODE_OFFSET_BITS | offset; }

static Merger *new_merger(void) {
  Symbols *symbols = symbols_new();
  symbols_add_module(symbols, MODULE, "/no/such/program", MODULE_PROGRAM);
  return merger_new(&options, symbols);
}

static void add(Merger *merger, int rank, uint32_t type, const void *body, size_t size) {
  Entry *entry = xmalloc(entry_span(size));
  *entry = (Entry){type, size, 100 + rank, rank};
  memcpy(entry + 1, body, size);
  merger_add(merger, rank, entry);
  free(entry);
}

static void add_packet(Merger *merger, int rank, FindingPacket packet) {
  add(merger, rank, RECORD_FINDING, &packet.finding, sizeof packet - sizeof packet.header);
}

static Fault first_fault_of(FindingKind kind) {
  Fault fault = 0;
  while (fault < FAULT_COUNT && kind_of(&(FindingRecord){.fault = fault}) != kind) fault++;
  EXPECT_THAT(fault < FAULT_COUNT, "no fault is of kind %s", kind_name(kind));
  return fault;
}

static void test_rank_sets(void) {
  srandom(1);
  for (int round = 0; round < 300; round++) {
    bool member[60] = {0};
    RankSet set = {0};
    for (long count = random() % 120; count--;) {
      int rank = (int)(random() % 60);
      ranks_add(&set, rank);
      member[rank] = true;
    }
    RankSet missing = ranks_missing(&set, 60);
    for (int rank = 0; rank < 60; rank++)
      EXPECT(ranks_hold(&set, rank) == member[rank] && ranks_hold(&missing, rank) != member[rank]);
    ranks_add_all(&set, &missing);
    EXPECT_TEXT(ranks_text(&set), "ranks 0-59");
  }
}

static void test_many_ranks(void) {
  enum { RANKS = 10000, FAULTS = 20 };
  Merger *merger = new_merger();
  for (int i = 0; i < RANKS; i++) {
    int rank = i * 7919 % RANKS;
    add(merger, rank, ENTRY_JOINED, &(JoinedEntry){RANKS}, sizeof(JoinedEntry));
    for (uint32_t serial = 0; serial < FAULTS; serial++) {
      FindingPacket packet = finding_packet(FAULT_INVALID_READ, serial, code(serial), code(rank % 3));
      packet.finding.numbers[0] = rank;
      add_packet(merger, rank, packet);
    }
    add(merger, rank, RECORD_REPEATS, &(RepeatsRecord){0, 1000000}, sizeof(RepeatsRecord));
  }
  EXPECT_EQUAL(merger->report.finding_count, FAULTS);
  EXPECT_EQUAL(merger->report.findings[0]->count, 1000001LL * RANKS);
  EXPECT_TEXT(report_summary(&merger->report), "20 errors on 10000 of 10000 ranks.");
}

static void test_flood_hides_no_other_fault(void) {
  Merger *merger = new_merger();
  for (uint32_t i = 0; i < 100000; i++) add_packet(merger, 0, finding_packet(FAULT_INVALID_READ, i, code(i), 0));
  add_packet(merger, 0, finding_packet(FAULT_INVALID_WRITE, 100000, code(100000), 0));
  EXPECT_EQUAL(merger->report.finding_count, 1001);
  EXPECT_EQUAL(merger->report.findings[1000]->kind, KIND_INVALID_WRITE);
  EXPECT(strstr(report_summary(&merger->report), "leaves out 99000 more"));
}

static void test_both_sides_tell_one_mismatch(void) {
  Merger *merger = new_merger();
  Fault fault = first_fault_of(KIND_MPI_COLLECTIVE_MISMATCH);
  add_packet(merger, 0, finding_packet(fault, 0, code(10), code(20)));
  add_packet(merger, 1, finding_packet(fault, 0, code(20), code(10)));
  EXPECT_EQUAL(merger->report.finding_count, 1);
  add_packet(merger, 1, finding_packet(fault, 1, code(20), code(30)));
  EXPECT_EQUAL(merger->report.finding_count, 2);
}

static void test_titles_tell_faults_of_one_line_apart(void) {
  Merger *merger = new_merger();
  for (int rank = 0; rank < 4; rank++) {
    FindingPacket packet = finding_packet(FAULT_HANDLE_LEAKED, 0, code(1), 0);
    packet.texts[1] = "ab"[rank % 2]; // the kind of handle
    add_packet(merger, rank, packet);
  }
  EXPECT_EQUAL(merger->report.finding_count, 2);
  EXPECT_TEXT(ranks_text(&merger->report.findings[1]->ranks), "ranks 1, 3");

  add_packet(merger, 0, finding_packet(FAULT_WRITE_PAST_BLOCK, 1, code(1), code(2)));
  add_packet(merger, 0, finding_packet(FAULT_WRITE_FREED, 2, code(1), code(3)));
  EXPECT_EQUAL(merger->report.finding_count, 3);
}

static void test_leak_total_is_the_programs_own(void) {
  options.leak_check = LEAKS_SUMMARY;
  Merger *merger = new_merger();
  FindingPacket packet = finding_packet(FAULT_LEAK, 0, code(1), 0);
  packet.finding.numbers[0] = 100;
  add_packet(merger, 0, packet);
  packet.finding.flags = FINDING_IN_LIBRARY;
  add_packet(merger, 0, packet);
  EXPECT_EQUAL(merger->report.unlisted_leak_bytes, 100);
  options.leak_check = LEAKS_FULL;
}

static const char *place_text(PlaceKind kind, uint64_t address, uint64_t size) {
  Place place = {.kind = kind, .address = address, .start = 5000, .size = size};
  return sentence_fill(symbols_new(), "{place}", &(Fields){.place = &place});
}

static void test_sentences(void) {
  Fields fields = {(int64_t[]){1, 24000}, 2, (char *[]){"{n0}"}, 1, &(Place){0}, NULL, 0};
  EXPECT_TEXT(sentence_fill(symbols_new(), "{b0} {b1} {p1} {x1} {r0} a{s0} a{s1} {t0} {n2} {", &fields),
              "1 byte 24000 bytes 23 KB 0x5dc0 rank 1 a as {n0} {n2} {");
  EXPECT_TEXT(place_text(PLACE_HEAP, 5104, 100), "an address 4 bytes after a 100-byte heap block");
  EXPECT_TEXT(place_text(PLACE_HEAP, 4999, 80), "an address 1 byte before an 80-byte heap block");
  EXPECT_TEXT(place_text(PLACE_FREED, 5008, 80), "an address 8 bytes into a freed 80-byte heap block");
  EXPECT_TEXT(place_text(PLACE_UNMAPPED, 0, 0), "address 0x0 (a null pointer)");
  EXPECT_TEXT(place_text(PLACE_UNMAPPED, 8000, 0), "address 0x1f40 (an offset from a null pointer)");
  EXPECT_TEXT(place_text(PLACE_UNMAPPED, 1 << 16, 0), "address 0x10000 (not mapped)");
  EXPECT_TEXT(utf8_clean("caf\xc3\xa9 \xe9\xed\xa0\x80\xf4\x90\x80\x80"),
              "caf\xc3\xa9 \\xe9\\xed\\xa0\\x80\\xf4\\x90\\x80\\x80");
}

// A misspelt field would reach users as it stands.
static void test_every_row_is_filled_in(void) {
  for (uint32_t row = 0; row < (uint32_t)FAULT_COUNT + LABEL_COUNT; row++) {
    Merger *merger = new_merger();
    FindingPacket packet = finding_packet(row % FAULT_COUNT, 0, code(1), code(2));
    packet.related.label = 1 + row % (LABEL_COUNT - 1);
    add_packet(merger, 0, packet);
    const ReportFinding *finding = merger->report.findings[0];
    const char *words =
        concat(finding->message, " / ", finding->hint, " / ", finding->related ? finding->related->label : "", NULL);
    EXPECT_THAT(!strchr(words, '{'), "unknown field in: %s", words);
  }
}

int main(void) {
  EXPECT(!options_parse(&options, (char *[]){"ranksan", "app", NULL}, NULL));
  options.level = LEVEL_FULL; // on any processor
  test_rank_sets();
  test_many_ranks();
  test_flood_hides_no_other_fault();
  test_titles_tell_faults_of_one_line_apart();
  test_leak_total_is_the_programs_own();
  test_sentences();
  test_every_row_is_filled_in();
  test_both_sides_tell_one_mismatch();
  return 0;
}
