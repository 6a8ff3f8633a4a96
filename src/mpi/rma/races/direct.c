#include "base/general_registers.h"

#include "mpi/rma/races/direct.h"

// In touches, of which a rank takes some ten million a second. A run is sent to its owner and searched, and costs more.
enum { FIRST_CREDIT = 1 << 23, CREDIT_PER_SEGMENT = 256, COST_OF_RUN = 32 };
enum { WIDEST_ATOMIC = 16 };

static int64_t credit = FIRST_CREDIT;
static Table flag_words; // by address: what has been read as a flag is one for every instruction
static List with_records;

// ---- The budget ----

static void give_up(void *unused) {
  (void)unused;
  rs_incomplete(
      "loads and stores in a shared window were too many to follow, so only the first were checked for races");
  flags_go_blind();
}

static void spend(int64_t cost) {
  if ((credit -= cost) < 0 && flags_are_seen()) rs_with_vectors_saved(give_up, NULL);
}

void direct_count_touch(void) { spend(1); }
void direct_count_run(void) { spend(COST_OF_RUN); }
void direct_end_segment(void) { credit = smaller(credit + CREDIT_PER_SEGMENT, FIRST_CREDIT); }

// ---- Flags ----

typedef struct {
  Keyed by_pc_and_size;
  Synchronising kind;
} JudgedSite;

static void judge_site(void *site) {
  ((JudgedSite *)site)->kind = rs_synchronising_of(((Keyed *)site)->major, ((Keyed *)site)->minor);
}

static Synchronising kind_at(uintptr_t pc, size_t size) {
  static Table sites;
  JudgedSite *site = table_find(&sites, pc, size);
  if (!site) rs_with_vectors_saved(judge_site, site = table_add_new(&sites, sizeof *site, pc, size));
  return site->kind;
}

bool direct_synchronises(Range range, Touch touch, const Site *site) {
  static uintptr_t latest[2]; // a loop that spins on these has nothing better to do
  if (range.size > WIDEST_ATOMIC) return false;
  Synchronising kind = kind_at(site->pc, range.size);
  bool is_known = table_find(&flag_words, range.start, 0);
  if (!is_known && kind == SYNCHRONISES_NOT) return false;
  if (!is_known) {
    table_add_new(&flag_words, sizeof(Keyed), range.start, 0);
    spend(COST_OF_RUN);
  }
  if (range.start != latest[0] && range.start != latest[1]) {
    latest[1] = latest[0], latest[0] = range.start;
    spend(1);
  }
  if (touch == TOUCH_LOAD || kind == SYNCHRONISES_BOTH_WAYS) flags_note_read();
  if (touch == TOUCH_STORE) thread_tick(); // what follows the store is not ordered by it
  return true;
}

void direct_forget(Range range) {
  for (Keyed *word = table_next(&flag_words, NULL), *next; word; word = next) {
    next = table_next(&flag_words, word);
    if (!range_holds(range, word->major)) continue;
    table_remove(&flag_words, word);
    rs_private_free(word);
  }
}

// ---- Records for other ranks ----

void direct_keep_for_owner(WindowMemory *memory, const Record *record) {
  if (!(record->what.flags & FOOTPRINT_SHARED)) return;
  if (!memory->for_owner.count) list_append(&with_records, &memory->in_remembering);
  Record kept = *record;
  kept.what.bytes.start -= (int64_t)memory->base;
  vector_clock_hold(kept.when.begin.known);
  records_push(&memory->for_owner, &kept);
}

Peer *window_memories_take_foreign(Records *records) {
  if (LIKELY(!__atomic_load_n(&with_records.first, __ATOMIC_RELAXED))) return NULL;
  program_lock_acquire(&regions_lock);
  WindowMemory *memory = with_records.first ? RECORD_OF(with_records.first, WindowMemory, in_remembering) : NULL;
  if (memory) {
    list_remove(&with_records, &memory->in_remembering);
    Records empty = *records;
    *records = memory->for_owner;
    memory->for_owner = empty;
  }
  program_lock_release(&regions_lock);
  return memory ? memory->owner : NULL;
}

GENERAL_REGISTERS_END
