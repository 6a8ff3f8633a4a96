#include "runtime/files/access_log.h"
#include "base/table.h"
#include "runtime/base/channel.h"

// Beyond EXACT_RUNS, a run goes on across releases and acquires. It keeps its first time and takes the latest clock,
// which errs towards "ordered" on both sides. The first few written files are sent when closed, to survive a crash.
enum { EXACT_RUNS = 1 << 10, MOST_RUNS = 1 << 17, PROMPT_CLOSES = 64 };
enum { BATCH_WORDS = (MAX_RECORD - sizeof(RecordHeader)) / sizeof(uint64_t) };

// What a run was made under.
typedef struct {
  VectorClock *known;
  uint64_t seen[FILE_SIGNS_SEEN]; // the first is that of the latest lock
} Knowledge;

struct Opening {
  Keyed by_file_and_stack;
  uint32_t id, runs;
  bool has_run;
  FileRun run; // may still grow
  Knowledge knowledge;
};

static Table openings, stacks_sent;
static uint64_t *batch;
static size_t batch_words;
static Knowledge present, sent; // `present` holds no clock
static uint64_t serials, last_sign_serial;

// ---- Items ----

static void send_batch(void) {
  if (batch_words) channel_send(RECORD_FILE_ACCESSES, batch, batch_words * sizeof *batch, NULL, 0);
  batch_words = 0;
}

// Returns its words, zeroed.
static void *add_item(FileItemType type, uint32_t id, size_t bytes) {
  size_t words = round_up(bytes, sizeof *batch) / sizeof *batch;
  CHECK(words < BATCH_WORDS);
  if (!batch) batch = NEW(uint64_t, BATCH_WORDS);
  if (batch_words + 1 + words > BATCH_WORDS) send_batch();
  FileItem *item = (FileItem *)&batch[batch_words];
  *item = (FileItem){type, (uint16_t)words, id};
  batch_words += 1 + words;
  return memset(item + 1, 0, words * sizeof *batch);
}

static void copy_item(FileItemType type, uint32_t id, const void *body, size_t bytes) {
  memcpy(add_item(type, id, bytes), body, bytes);
}

static void define_stack(StackId stack) {
  if (table_find(&stacks_sent, stack, 0)) return;
  table_add_new(&stacks_sent, sizeof(Keyed), stack, 0);
  const CodeRef *frames;
  size_t count = rs_stack_frames(stack, &frames);
  copy_item(FILE_ITEM_STACK, stack, frames, count * sizeof *frames);
}

static bool has_seen_the_same(const Knowledge *a, const Knowledge *b) {
  return memcmp(a->seen, b->seen, sizeof a->seen) == 0;
}

static void define_knowledge(const Knowledge *knowledge) {
  const VectorClock *known = knowledge->known;
  if (known != sent.known) {
    int64_t(*pairs)[2] = add_item(FILE_ITEM_CLOCK, 0, known->count * sizeof *pairs);
    for (size_t i = 0; i < known->count; i++) {
      int rank = thread_rank(known->entries[i].thread);
      pairs[i][0] = rank == EVERY_RANK ? FILE_EVERY_RANK : rank;
      pairs[i][1] = known->entries[i].time;
    }
  }
  if (!has_seen_the_same(knowledge, &sent)) copy_item(FILE_ITEM_SEEN, 0, knowledge->seen, sizeof knowledge->seen);
}

// ---- Runs ----

static void end_run(Opening *opening) {
  if (!opening->has_run) return;
  define_stack(opening->run.stack);
  define_knowledge(&opening->knowledge);
  copy_item(FILE_ITEM_RUN, opening->id, &opening->run, sizeof opening->run);
  vector_clock_drop(sent.known);
  sent = opening->knowledge;
  opening->has_run = false;
}

static bool extends_run(const Opening *opening, FileAccessKind kind, int64_t start, VectorTime now) {
  const FileRun *run = &opening->run;
  if (!opening->has_run || kind != run->kind || (start != run->end && kind != FILE_APPENDS)) return false;
  return opening->runs > EXACT_RUNS || (now.known == opening->knowledge.known && run->serial > last_sign_serial &&
                                        has_seen_the_same(&opening->knowledge, &present));
}

void access_log_add(Opening *opening, FileAccessKind kind, int64_t start, int64_t end, VectorTime now,
                    const Site *site) {
  if (extends_run(opening, kind, start, now)) {
    vector_clock_drop(opening->knowledge.known);
    opening->run.start = smaller(opening->run.start, start);
    opening->run.end = larger(opening->run.end, end);
  } else {
    end_run(opening);
    if (opening->runs == MOST_RUNS) add_item(FILE_ITEM_CUT, opening->id, 0);
    if (opening->runs >= MOST_RUNS) {
      opening->runs = MOST_RUNS + 1;
      vector_clock_drop(now.known);
      return;
    }
    opening->runs++;
    opening->has_run = true;
    opening->run = (FileRun){start, end, now.own.time, ++serials, kind, rs_stack_at(site)};
  }
  opening->knowledge = present;
  opening->knowledge.known = now.known;
}

Opening *opening_for(FileOpening facts, const char *path) {
  Opening *opening = table_find(&openings, facts.file, facts.stack);
  if (opening) return opening;
  opening = table_add_new(&openings, sizeof *opening, facts.file, facts.stack);
  opening->id = (uint32_t)openings.count;
  define_stack((StackId)facts.stack);
  FileOpening *item = add_item(FILE_ITEM_OPENING, opening->id, sizeof facts + strlen(path) + 1);
  *item = facts;
  memcpy(item + 1, path, strlen(path));
  return opening;
}

void opening_closed(Opening *opening) {
  static int closes;
  if (!opening->has_run || opening->run.kind < FILE_WRITES || closes == PROMPT_CLOSES) return;
  closes++;
  access_log_flush();
}

void access_log_flush(void) {
  EACH_IN_TABLE(Opening, opening, &openings) end_run(opening);
  send_batch();
}

// ---- Signs ----

void access_log_leave_sign(uint64_t sign) {
  if (!serials) return; // no access comes before it
  last_sign_serial = ++serials;
  copy_item(FILE_ITEM_SIGN, 0, &(FileSign){sign, last_sign_serial}, sizeof(FileSign));
}

void access_log_see_sign(uint64_t sign) {
  static size_t count;
  for (size_t i = 1; i < FILE_SIGNS_SEEN; i++)
    if (present.seen[i] == sign) return;
  present.seen[1 + count++ % (FILE_SIGNS_SEEN - 1)] = sign;
}

// A lock is given up in many ways, so it counts as given up after all that the process does.
void access_log_take_lock(uint64_t sign) {
  if (present.seen[0] == sign) return;
  if (present.seen[0]) access_log_see_sign(present.seen[0]);
  present.seen[0] = sign;
  copy_item(FILE_ITEM_SIGN, 0, &(FileSign){sign, UINT64_MAX}, sizeof(FileSign));
}
