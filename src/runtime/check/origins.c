// An OriginId is a kind in its top bits, and a number. The commonest kinds need no table.
#include "runtime/check/origins.h"
#include "runtime/base/channel.h"
#include "runtime/base/intern.h"
#include "runtime/base/thread.h"
#include "runtime/check/check.h"
#include "runtime/check/outside.h"
#include "runtime/check/places.h"
#include "runtime/heap/heap.h"
#include "runtime/modules/modules.h"
#include "runtime/shadow/states.h"

enum {
  EXACT_VARIABLES = 1 << 17, // then offsets are rounded, so that a loop over a large array cannot fill the table
  COARSE_OFFSET = 1 << 12,
  MAX_INTERNED = 1 << 20,
  KEPT_OVERREADS = 1 << 14,
  MEMO_BITS = 6,
};

static OriginId make_origin(OriginKind kind, uint32_t number) {
  return (uint32_t)kind << ORIGIN_NUMBER_BITS | (number & ((1U << ORIGIN_NUMBER_BITS) - 1));
}
static OriginKind kind_of(OriginId origin) { return origin >> ORIGIN_NUMBER_BITS; }
static uint32_t number_of(OriginId origin) { return origin & ((1U << ORIGIN_NUMBER_BITS) - 1); }

static InternTable variables, remotes;
static struct {
  OriginId origin;
  Overread overread;
} * overreads;
static uint32_t overread_count;

// The frame that a site last found a fresh byte in.
typedef struct {
  Site site;
  uint64_t generation;
  Frame frame;
  uintptr_t address;
  OriginId origin;
  WalkInputs inputs;
} FrameMemo;
static THREAD_LOCAL FrameMemo *memos;

static void drop_memos(void) {
  if (memos) pages_unmap(memos, sizeof *memos << MEMO_BITS);
  memos = NULL;
}

void origins_start(void) {
  intern_start(&variables, 15, MAX_INTERNED);
  intern_start(&remotes, 12, MAX_INTERNED);
  overreads = pages_map(KEPT_OVERREADS * sizeof *overreads);
  thread_on_ending(drop_memos);
}

// ---- Fresh bytes ----

static OriginId origin_in_frame(const Frame *frame, uintptr_t address) {
  uint64_t words[] = {frame->code, address - frame->cfa};
  if (variables.count >= EXACT_VARIABLES && min_size(frame->cfa - address, address - frame->sp) > COARSE_OFFSET)
    words[1] = round_up(words[1], COARSE_OFFSET);
  return make_origin(ORIGIN_VARIABLE, intern(&variables, words, COUNT_OF(words)));
}

static bool memo_fits(const FrameMemo *memo, uintptr_t address, const Site *site) {
  return memo->site.pc == site->pc && memo->site.sp == site->sp && address >= memo->frame.sp &&
         address < memo->frame.cfa && (memo->site.bp == site->bp || !memo->inputs.uses_bp) &&
         memo->generation == modules_generation && inputs_unchanged(&memo->inputs, site->sp);
}

static OriginId origin_on_stack(uintptr_t address, const Site *site) {
  if (UNLIKELY(!memos)) memos = pages_map(sizeof *memos << MEMO_BITS);
  FrameMemo *memo = &memos[hash_step(site->sp, site->pc + address / 256) >> (64 - MEMO_BITS)];
  if (UNLIKELY(!memo_fits(memo, address, site))) {
    memo->site.pc = 0;
    if (!frame_holding(address, site, &memo->frame, &memo->inputs)) return 0;
    if (memo->inputs.count <= MAX_WALK_INPUTS) memo->site = *site;
    memo->generation = modules_generation;
    memo->address = 0;
  }
  if (memo->address != address) memo->origin = origin_in_frame(&memo->frame, address);
  memo->address = address;
  return memo->origin;
}

OriginId origin_at(uintptr_t address, const Site *site) {
  if (state_at(address) != BYTE_FRESH) return *origin_slot_of(address);
  if (range_holds(this_thread.stack, address)) return site ? origin_on_stack(address, site) : 0;
  HeapBlock block;
  if (!heap_block_near(address, &block)) return make_origin(ORIGIN_OTHER_THREAD, 0); // only blocks and stacks are fresh
  OriginId origin = make_origin(ORIGIN_HEAP, block.allocated);
  outside_note_load(address, origin);
  return origin;
}

bool origin_is_other_stack(OriginId origin) { return kind_of(origin) == ORIGIN_OTHER_THREAD; }
StackId allocation_of(OriginId origin) { return kind_of(origin) == ORIGIN_HEAP ? number_of(origin) : 0; }

OriginId origin_of_request(StackId stack) { return make_origin(ORIGIN_REQUEST, stack); }

// ---- Overreads ----

OriginId origin_of_overread(Overread overread) {
  OriginId origin = make_origin(ORIGIN_OVERREAD, __atomic_fetch_add(&overread_count, 1, __ATOMIC_RELAXED));
  overreads[origin % KEPT_OVERREADS].overread = overread;
  overreads[origin % KEPT_OVERREADS].origin = origin;
  return origin;
}

bool origin_is_overread(OriginId origin) { return kind_of(origin) == ORIGIN_OVERREAD; }

bool overread_of(OriginId origin, Overread *overread) {
  *overread = overreads[origin % KEPT_OVERREADS].overread;
  return overreads[origin % KEPT_OVERREADS].origin == origin;
}

// ---- Other ranks, and findings ----

void rs_origin_export(OriginId origin, PortableOrigin *portable) {
  *portable = (PortableOrigin){.kind = kind_of(origin), .rank = process_rank()};
  const Interned *entry = interned(kind_of(origin) == ORIGIN_REMOTE ? &remotes : &variables, number_of(origin));
  const CodeRef *frames;
  switch (kind_of(origin)) {
  case ORIGIN_HEAP:
  case ORIGIN_REQUEST:
    portable->frames = (uint32_t)min_size(rs_stack_frames(number_of(origin), &frames), ORIGIN_FRAMES);
    memcpy(portable->code, frames, portable->frames * sizeof *frames);
    break;
  case ORIGIN_VARIABLE:
    portable->frames = entry != NULL;
    if (entry) portable->code[0] = entry->words[0], portable->detail = (int64_t)entry->words[1];
    break;
  case ORIGIN_REMOTE:
    if (entry) memcpy(portable, entry->words, sizeof *portable);
    break;
  default: break;
  }
}

OriginId rs_origin_import(const PortableOrigin *portable) {
  union {
    PortableOrigin origin;
    uint64_t words[sizeof(PortableOrigin) / sizeof(uint64_t)];
  } key = {.words = {0}}; // field by field, since padding and unused frames must not tell equal origins apart
  key.origin.kind = portable->kind;
  key.origin.frames = (uint32_t)min_size(portable->frames, ORIGIN_FRAMES);
  key.origin.rank = portable->rank;
  key.origin.detail = portable->detail;
  memcpy(key.origin.code, portable->code, key.origin.frames * sizeof(CodeRef));
  uint32_t number = intern(&remotes, key.words, COUNT_OF(key.words));
  return number ? make_origin(ORIGIN_REMOTE, number) : 0;
}

void rs_relate_origin(Finding *finding, OriginId origin) {
  PortableOrigin portable;
  rs_origin_export(origin, &portable);
  Related related = {.stack = rs_stack_intern(portable.code, portable.frames),
                     .remote = kind_of(origin) == ORIGIN_REMOTE && portable.rank != process_rank(),
                     .rank = portable.rank};
  if (kind_of(origin) == ORIGIN_HEAP || kind_of(origin) == ORIGIN_REQUEST) related.stack = number_of(origin);
  if (portable.kind == ORIGIN_HEAP) related.label = LABEL_ORIGIN_HEAP;
  else if (portable.kind == ORIGIN_REQUEST) related.label = LABEL_ORIGIN_REQUEST;
  else if (portable.kind == ORIGIN_OTHER_THREAD) related.label = LABEL_ORIGIN_OTHER_THREAD;
  else if (portable.kind == ORIGIN_VARIABLE && portable.frames) related.label = LABEL_ORIGIN_VARIABLE;
  else if (related.remote) related.label = LABEL_ORIGIN_MESSAGE;
  else return;
  // The place's address and start matter only by their difference.
  if (related.label == LABEL_ORIGIN_VARIABLE)
    related.place = (Place){PLACE_STACK, (uint64_t)portable.detail, 0, 0, portable.code[0]};
  rs_relate(finding, related);
}
