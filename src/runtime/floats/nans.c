#include "runtime/floats/nans.h"
#include "arch_floats.h"
#include "runtime/base/channel.h"
#include "runtime/base/intern.h"

enum {
  MAX_ORIGINS = 1 << 16,
  MAX_NANS = (1 << TAG_NUMBER_BITS) - 1,
  MAX_NANS_OF_ORIGIN = 1 << 14, // that differ in their operands
  MAX_SUSPECTS = 64,
  LISTED_SUSPECTS = 3,
  // Instructions. It halves with every few origins that spend it, so that all of them together cost a bounded time.
  FIRST_BUDGET = 1 << 19,
  LEAST_BUDGET = 1 << 12,
  ORIGINS_PER_HALVING = 4,
  SPREAD_UNIT = 16,
  WIDE_SPREAD = 1000 * SPREAD_UNIT,
};

// Threads may lose a few counts to each other.
typedef struct {
  StackId stack;
  int rank;
  uint32_t first, nans;
  uint64_t charged, made, passed_on, spread_elsewhere;
  bool is_spent, is_suspect, lost_its_sign, is_reported, is_reported_as_integer;
} Origin;

typedef enum {
  NAN_BY_BITS = 1,   // it had no tag, and its origin is the likeliest
  NAN_EXAMPLE = 2,   // the operands are those of another NaN of its origin
  NAN_UNSIGNED = 4,  // in a message: Origin.lost_its_sign
  NAN_EXPLAINED = 8, // in a message: Origin.is_reported
} NanFlag;

typedef struct {
  uint32_t origin, flags;
  uint64_t conversion; // the stack at which it became an integer
  Calculation calculation;
} Nan;

bool rs_nans_exist, rs_nans_unfollowed;
static InternTable origin_numbers, nans;
static Origin *origins;
static uint32_t suspects[MAX_SUSPECTS], suspect_count, spent_count;
static bool untagged_are_explained;
static void (*first_nan_hook)(void);

void nans_start(void (*on_first_nan)(void)) {
  intern_start(&origin_numbers, 8, MAX_ORIGINS);
  intern_start(&nans, 14, MAX_NANS);
  origins = pages_map((MAX_ORIGINS + 1) * sizeof *origins);
  first_nan_hook = on_first_nan;
  nan_libraries_start();
}

static const Nan *nan_of(NanTag tag) {
  static const Nan unknown;
  const Interned *entry = interned(&nans, tag_number(tag_upright(tag)));
  return entry ? (const Nan *)entry->words : &unknown;
}

static Origin *origin_of(NanTag tag) { return &origins[nan_of(tag)->origin]; }

static NanTag tag_for(const Nan *nan) {
  return tag_in_form(intern(&nans, (const uint64_t *)nan, sizeof *nan / sizeof(uint64_t)), FORM_DOUBLE);
}

// The origin's first NaN, standing for another.
static NanTag example_of(const Origin *origin, unsigned flags) {
  Nan nan = *nan_of(origin->first);
  nan.flags |= flags | (origin->nans > 1 ? NAN_EXAMPLE : 0);
  return nan.origin ? tag_for(&nan) ?: origin->first : 0;
}

// ---- Budgets ----

static void make_suspect(Origin *origin) {
  if (origin == origins || __atomic_exchange_n(&origin->is_suspect, true, __ATOMIC_RELAXED)) return;
  suspects[__atomic_fetch_add(&suspect_count, 1, __ATOMIC_RELAXED) % MAX_SUSPECTS] = (uint32_t)(origin - origins);
  rs_nans_unfollowed = true;
}

static bool charge(Origin *origin, uint64_t instructions) {
  if (origin->is_spent) return false;
  size_t budget = max_size((size_t)FIRST_BUDGET >> min_size(spent_count / ORIGINS_PER_HALVING, 16), LEAST_BUDGET);
  if ((origin->charged += instructions) < budget) return true;
  origin->is_spent = true;
  spent_count++;
  make_suspect(origin);
  return false;
}

bool nan_charge(NanTag tag) { return charge(origin_of(tag), 1); }

void nan_note_spread(NanTag tag, bool has_lost_sign) {
  Origin *origin = origin_of(tag);
  origin->passed_on++;
  origin->lost_its_sign |= has_lost_sign;
}

void nan_note_lost(NanTag tag) { make_suspect(origin_of(tag)); }
bool nan_is_older(NanTag tag, NanTag other) { return nan_of(tag)->origin < nan_of(other)->origin; }
bool nan_is_followed(NanTag tag) { return !origin_of(tag)->is_spent; }
bool nan_is_reported(NanTag tag) { return origin_of(tag)->is_reported; }

// ---- New NaNs ----

static Origin *origin_for(StackId stack, int rank) {
  if (!__atomic_exchange_n(&rs_nans_exist, true, __ATOMIC_RELAXED)) first_nan_hook();
  Origin *origin = &origins[intern(&origin_numbers, (uint64_t[]){stack, (uint64_t)rank}, 2)];
  origin->stack = stack;
  origin->rank = rank;
  return origin;
}

static NanTag add_nan(Origin *origin, const Calculation *calculation, unsigned flags) {
  if (origin == origins) return 0;
  if (origin->nans >= MAX_NANS_OF_ORIGIN) return example_of(origin, flags);
  uint32_t known = nans.count;
  NanTag tag = tag_for(&(Nan){(uint32_t)(origin - origins), flags, 0, *calculation});
  origin->nans += tag_number(tag) > known;
  if (!origin->first) origin->first = tag;
  return tag ?: example_of(origin, flags);
}

NanTag nan_made(const Calculation *calculation, const Site *site) {
  Origin *origin = origin_for(rs_stack_at(site), process_rank());
  if (!charge(origin, 1)) return 0;
  origin->made++;
  return add_nan(origin, calculation, 0);
}

NanTag nan_converted(NanTag tag, const Site *site) {
  if (!tag || origin_of(tag)->is_reported_as_integer) return 0;
  Nan nan = *nan_of(tag);
  nan.conversion = rs_stack_at(site);
  return tag_in_form(tag_for(&nan) ?: tag, FORM_INTEGER);
}

// ---- NaNs that have no tag ----

// A NaN that ruins a run is passed on far more often than it is made. One that is dropped is not passed on at all.
static uint64_t spread_of(const Origin *origin) {
  return max_size(origin->made ? origin->passed_on * SPREAD_UNIT / origin->made : 0, origin->spread_elsewhere);
}

// The likeliest suspect that comes after `after`, or the likeliest of all for NULL.
static Origin *next_suspect(const Origin *after) {
  Origin *best = NULL;
  for (size_t i = 0; i < min_size(suspect_count, MAX_SUSPECTS); i++) {
    Origin *origin = &origins[suspects[i]];
    uint64_t spread = spread_of(origin);
    if (after && (spread > spread_of(after) || (spread == spread_of(after) && origin <= after))) continue;
    if (!best || spread > spread_of(best) || (spread == spread_of(best) && origin < best)) best = origin;
  }
  return best;
}

// Without its sign a NaN looks like the constant that programs use as a fill value.
NanTag nan_by_bits(uint64_t value, size_t bytes) {
  uint64_t difference = value ^ default_nan(bytes);
  if (difference & ~(1ULL << (8 * bytes - 1)) || !rs_nans_unfollowed) return 0;
  const Origin *origin = next_suspect(NULL);
  if (!origin || (difference && !origin->lost_its_sign && spread_of(origin) < WIDE_SPREAD)) return 0;
  return tag_in_form(example_of(origin, NAN_BY_BITS), form_of_size(bytes));
}

uint32_t rs_nan_suspect_count(void) { return __atomic_load_n(&suspect_count, __ATOMIC_RELAXED); }
NanTag rs_nan_of_suspect(uint32_t number) { return example_of(&origins[suspects[number % MAX_SUSPECTS]], NAN_BY_BITS); }

void rs_nans_explained(void) { untagged_are_explained = true; }

// ---- Other ranks ----

void rs_nan_export(NanTag tag, size_t copies, PortableNan *portable) {
  const Nan *nan = nan_of(tag);
  Origin *origin = origin_of(tag);
  const CodeRef *frames;
  *portable =
      (PortableNan){origin->rank,
                    tag_form(tag_upright(tag)),
                    nan->flags | (origin->lost_its_sign ? NAN_UNSIGNED : 0) | (origin->is_reported ? NAN_EXPLAINED : 0),
                    (uint32_t)min_size(rs_stack_frames(origin->stack, &frames), NAN_FRAMES),
                    spread_of(origin),
                    nan->calculation,
                    {0}};
  memcpy(portable->code, frames, portable->frames * sizeof *frames);
  charge(origin, copies);
}

NanTag rs_nan_import(const PortableNan *portable, size_t copies) {
  if (!origins) return 0;
  Origin *origin = origin_for(rs_stack_intern(portable->code, min_size(portable->frames, NAN_FRAMES)), portable->rank);
  origin->spread_elsewhere = max_size(origin->spread_elsewhere, portable->spread);
  origin->lost_its_sign |= !!(portable->flags & NAN_UNSIGNED);
  origin->is_reported |= !!(portable->flags & NAN_EXPLAINED);
  NanTag tag = add_nan(origin, &portable->calculation, portable->flags & NAN_EXAMPLE);
  if (portable->flags & NAN_BY_BITS) make_suspect(origin);
  else if (charge(origin, copies)) return tag_in_form(tag, portable->form & 3);
  return 0;
}

// ---- Findings ----

static void relate_suspects(Finding *finding, const Origin *named) {
  rs_relate(finding, (Related){.label = LABEL_NAN_NOT_FOLLOWED});
  const Origin *origin = NULL;
  for (unsigned listed = 0; listed < LISTED_SUSPECTS && (origin = next_suspect(origin)); listed++)
    if (origin->stack != named->stack && !origin->is_reported)
      rs_relate(finding,
                (Related){LABEL_NAN_ALSO_MADE, origin->stack, origin->rank != process_rank(), .rank = origin->rank});
}

static bool is_news(const Nan *nan, NanSink sink) {
  Origin *origin = &origins[nan->origin];
  if (!nan->origin || (nan->flags & NAN_BY_BITS && untagged_are_explained && !origin->is_reported)) return false;
  bool was_reported = __atomic_exchange_n(&origin->is_reported, true, __ATOMIC_RELAXED);
  return sink == SINK_INTEGER ? !__atomic_exchange_n(&origin->is_reported_as_integer, true, __ATOMIC_RELAXED)
                              : !was_reported;
}

void rs_nan_reaches(NanTag tag, NanSink sink, const char *routine, const Site *site) {
  static const struct {
    Label label;
    const char *noun;
  } sinks[] = {[SINK_TEXT] = {LABEL_NAN_FORMATTED, "the program's output"},
               [SINK_FILE] = {LABEL_NAN_WRITTEN, "a file"},
               [SINK_REDUCTION] = {LABEL_NAN_REDUCED, "a reduction"},
               [SINK_INTEGER] = {LABEL_NAN_CONVERTED, "an integer"}};
  const Nan *nan = nan_of(tag);
  if (!tag || !is_news(nan, sink)) return;
  const Origin *origin = &origins[nan->origin];
  Calculation calculation = nan->calculation;
  char rank[32] = "", text[sizeof calculation.text + 16];
  if (origin->rank != OWN_RANK) format_text(rank, sizeof rank, "on rank %d, ", origin->rank);
  calculation.text[sizeof calculation.text - 1] = '\0';
  format_text(text, sizeof text, "%s%s", calculation.text, nan->flags & NAN_EXAMPLE ? " or the like" : "");
  Finding finding = {.fault = sink == SINK_INTEGER ? FAULT_NAN_BECOMES_INTEGER : FAULT_NAN_ESCAPES,
                     .stack = origin->stack,
                     .numbers = {origin->rank, (int64_t)calculation.operand_bytes},
                     .texts = {rank, text, sinks[sink].noun}};
  memcpy(finding.numbers + 2, calculation.operands, sizeof calculation.operands);
  rs_relate(&finding,
            (Related){sinks[sink].label, (StackId)nan->conversion ?: rs_stack_at(site),
                      origin->rank != process_rank() && origin->rank != OWN_RANK, process_rank(), .text = routine});
  if (nan->flags & NAN_BY_BITS) relate_suspects(&finding, origin);
  rs_raise(&finding);
}
