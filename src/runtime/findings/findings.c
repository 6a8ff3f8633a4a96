// Sends each distinct finding once, and counts its repeats.
#include "runtime/findings/findings.h"
#include "runtime/base/channel.h"
#include "runtime/base/intern.h"
#include "runtime/base/thread.h"
#include <stdio.h>

enum {
  MAX_DISTINCT = 1 << 20,
  MAX_SENT_PER_FAULT = 1000, // so that a flood of one fault neither takes for ever nor hides another
  KEY_WORDS = 2,
};

typedef enum { STATE_NEW, STATE_SENT, STATE_SUPPRESSED, STATE_LEFT_OUT } FindingState;
typedef struct {
  uint64_t count, count_sent;
  FindingState state;
} FindingCount;

static Lock lock;
static InternTable distinct;
static FindingCount *counts; // by the id in `distinct`, which is also the serial
static uint32_t sent_per_fault[FAULT_COUNT];
static uint64_t left_out, left_out_told;
static bool job_ended;
static void (*halt_for_debugger)(void);
static THREAD_LOCAL StackId last_stack;
THREAD_LOCAL int findings_muted;
StackId (*add_script_lines)(StackId stack);
void (*add_user_terms)(Finding *finding, void *room);

void findings_start(void (*halt)(void)) {
  lock_enrol(&lock, ORDER_FINDINGS);
  intern_start(&distinct, 16, MAX_DISTINCT);
  counts = pages_map((MAX_DISTINCT + 1) * sizeof *counts);
  halt_for_debugger = halt;
}

void findings_forked(void) {
  memset(counts, 0, (distinct.count + 1) * sizeof *counts);
  memset(sent_per_fault, 0, sizeof sent_per_fault);
  left_out = left_out_told = 0;
}

static void make_key(uint64_t *key, Fault fault, unsigned flags, StackId stack, const char *const *texts,
                     size_t count) {
  key[0] = (uint64_t)stack << 32 | (flags & FINDING_AS_WARNING) << 16 | fault;
  key[1] = 0;
  for (size_t i = 0; i < count; i++)
    if (texts[i]) key[1] = hash_text(key[1] + i, texts[i]);
}

static void send_repeats(uint32_t serial) {
  FindingCount *counted = &counts[serial];
  RepeatsRecord record = {serial, __atomic_load_n(&counted->count, __ATOMIC_RELAXED)};
  if (counted->state != STATE_SENT || record.count == counted->count_sent) return;
  counted->count_sent = record.count;
  channel_send(RECORD_REPEATS, &record, sizeof record, NULL, 0);
}

// The count is also sent whenever it has doubled, for a process that is killed.
static bool count_repeat(uint32_t serial, uint64_t count) {
  FindingCount *counted = &counts[serial];
  if (!serial || __atomic_load_n(&counted->state, __ATOMIC_ACQUIRE) == STATE_NEW) return false;
  uint64_t total = __atomic_add_fetch(&counted->count, count, __ATOMIC_RELAXED);
  if (UNLIKELY(total >= 2 * counted->count_sent && counted->state == STATE_SENT)) send_repeats(serial);
  return true;
}

bool finding_repeated(Fault fault, StackId stack, const char *first_text, const char *second_text) {
  if (findings_muted) return false;
  uint64_t key[KEY_WORDS];
  make_key(key, fault, 0, stack, (const char *[]){first_text, second_text}, 2);
  last_stack = stack;
  return count_repeat(intern_find(&distinct, key, KEY_WORDS), 1);
}

// ---- The record ----

typedef struct {
  size_t size;
  char bytes[MAX_RECORD - sizeof(RecordHeader)];
} Packet;
_Static_assert(sizeof(FindingRecord) + FINDING_RELATED * sizeof(RelatedRecord) +
                       sizeof(CodeRef) * (FINDING_RELATED + 1) * MAX_FRAMES +
                       (size_t)(FINDING_TEXTS + FINDING_RELATED) * MAX_TEXT + FINDING_WAITS * sizeof(WaitRun) <=
                   MAX_RECORD - sizeof(RecordHeader),
               "the largest finding fits in a record");

static void put(Packet *packet, const void *bytes, size_t size) {
  memcpy(packet->bytes + packet->size, bytes, size);
  packet->size += size;
}

static void put_text(Packet *packet, const char *text) {
  if (text) put(packet, text, strnlen(text, MAX_TEXT - 1));
  put(packet, "", 1);
}

static void put_frames(Packet *packet, StackId stack) {
  const CodeRef *frames;
  size_t count = rs_stack_frames(stack, &frames);
  put(packet, frames, count * sizeof *frames);
}

static uint32_t depth_of(StackId stack) {
  const CodeRef *frames;
  return (uint32_t)rs_stack_frames(stack, &frames);
}

static uint32_t related_count(const Finding *finding) {
  uint32_t count = 0;
  while (count < FINDING_RELATED && finding->related[count].label != LABEL_NONE) count++;
  return count;
}

static Verdict send_finding(const Finding *finding, uint32_t serial, uint64_t count) {
  static Packet packet; // under the lock; the stack may be a small one
  FindingRecord record = {.serial = serial,
                          .fault = finding->fault,
                          .flags = finding->flags,
                          .frames = depth_of(finding->stack),
                          .related = related_count(finding),
                          .waits = finding->wait_count,
                          .thread_id = (int32_t)RAW_SYSCALL(SYS_gettid),
                          .team_place = this_thread.team_place,
                          .count = count,
                          .place = finding->place};
  memcpy(record.numbers, finding->numbers, sizeof record.numbers);
  const Related *first = finding->related, *end = first + record.related;
  packet.size = 0;
  put(&packet, &record, sizeof record);
  for (const Related *related = first; related < end; related++) {
    RelatedRecord entry = {related->label, depth_of(related->stack), related->remote ? related->rank : OWN_RANK,
                           related->number, related->place};
    put(&packet, &entry, sizeof entry);
  }
  put_frames(&packet, finding->stack);
  for (const Related *related = first; related < end; related++) put_frames(&packet, related->stack);
  for (size_t i = 0; i < FINDING_TEXTS; i++) put_text(&packet, finding->texts[i]);
  for (const Related *related = first; related < end; related++) put_text(&packet, related->text);
  put(&packet, finding->waits, finding->wait_count * sizeof(WaitRun));
  uint32_t verdict = VERDICT_GO_ON;
  rs_ask(RECORD_FINDING, packet.bytes, packet.size, &verdict, sizeof verdict);
  return verdict;
}

// ---- Raising ----

void rs_relate(Finding *finding, Related related) {
  uint32_t count = related_count(finding);
  if (count < FINDING_RELATED) finding->related[count] = related;
}

static void tell_what_was_left_out(void) {
  if (left_out > left_out_told)
    channel_send(RECORD_LEFT_OUT, &(LeftOutRecord){left_out - left_out_told}, sizeof(LeftOutRecord), NULL, 0);
  left_out_told = left_out;
}

static Verdict raise_first(const Finding *finding, uint32_t serial, uint64_t count) {
  Verdict verdict = VERDICT_GO_ON;
  FindingState state = STATE_LEFT_OUT;
  if (finding->flags & FINDING_ENDS_JOB || !sent_per_fault[finding->fault] ||
      (serial && (sent_per_fault[finding->fault] < MAX_SENT_PER_FAULT || rs_settings()->all_findings))) {
    verdict = send_finding(finding, serial, count);
    state = verdict == VERDICT_SUPPRESSED ? STATE_SUPPRESSED : STATE_SENT;
    sent_per_fault[finding->fault] += state == STATE_SENT;
  } else if (++left_out >= 2 * left_out_told) {
    tell_what_was_left_out();
  }
  counts[serial].count = counts[serial].count_sent = count;
  __atomic_store_n(&counts[serial].state, state, __ATOMIC_RELEASE);
  return verdict;
}

__attribute__((noinline)) static void raise_new(Finding finding, uint32_t serial, uint64_t count) {
  char room[MAX_TEXT];
  StackId whole = add_script_lines ? add_script_lines(finding.stack) : finding.stack;
  if (add_user_terms && finding.site.pc) add_user_terms(&finding, room);
  finding.stack = whole;
  lock_acquire(&lock);
  Verdict verdict = count_repeat(serial, count) ? VERDICT_GO_ON : raise_first(&finding, serial, count);
  lock_release(&lock);
  if (verdict == VERDICT_EXIT) exit_now(EXIT_FINDINGS);
  if (verdict == VERDICT_DEBUG) halt_for_debugger();
}

void rs_raise(const Finding *finding) {
  if (findings_muted && !(finding->flags & FINDING_ENDS_JOB)) return;
  uint64_t key[KEY_WORDS], count = finding->count ? finding->count : 1;
  make_key(key, finding->fault, finding->flags, finding->stack, finding->texts, FINDING_TEXTS);
  uint32_t serial = intern(&distinct, key, KEY_WORDS);
  last_stack = finding->stack;
  if (!count_repeat(serial, count)) raise_new(*finding, serial, count);
}

uint64_t findings_count(void) {
  uint64_t count = 0;
  for (uint32_t serial = 1; serial <= distinct.count; serial++)
    if (counts[serial].state != STATE_SUPPRESSED) count += counts[serial].count;
  return count;
}

StackId finding_last_stack(void) { return last_stack; }

void findings_end(EndReason reason, int status) {
  lock_acquire(&lock);
  for (uint32_t serial = 1; serial <= distinct.count; serial++) send_repeats(serial);
  tell_what_was_left_out();
  lock_release(&lock);
  uint32_t verdict;
  rs_ask(RECORD_END, &(EndRecord){reason, status}, sizeof(EndRecord), &verdict, sizeof verdict);
}

void rs_end_job(EndReason reason, int status) {
  if (reason == END_JOB_FAULT && !ftrylockfile(stdout)) { // the process is about to be killed
    fflush_unlocked(stdout);
    funlockfile(stdout);
  }
  findings_end(reason, status);
  job_ended = true;
}

bool job_has_ended(void) { return job_ended; }
