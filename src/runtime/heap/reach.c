#include "runtime/heap/reach.h"
#include "runtime/heap/custom.h"
#include "runtime/heap/owners.h"
#include "runtime/heap/roots.h"
#include "runtime/heap/shifted.h"
#include "runtime/languages/main_frame.h"
#include "runtime/modules/modules.h"
#include "runtime/shadow/states.h"

// A block is scanned a piece at a time and depth first, which keeps the work list short for wide arrays too.
// Pieces overlap, for a pointer that lies across two.
enum { PIECE_BYTES = 256 * KIB, OVERLAP = 8 };

static uintptr_t *pending; // where the scan of a block goes on
static size_t pending_count, pending_room;
static size_t uncertain; // how many blocks are not REACH_CERTAIN; when none is, the scan can end
static Reach source;     // what a pointer to the start of a block makes of that block
static const Record *leader;
static size_t charged;
static bool seeks_disguised; // pointers that are shifted, unaligned or tagged
static bool found_shifted;

void reach_visit_blocks(BlockVisitor *visit, void *argument) {
  blocks_visit_live(visit, argument);
  custom_visit_live(visit, argument);
}

static Block live_block_holding(uintptr_t address) {
  Block block = custom_block_near(address);
  if (LIKELY(!block.record || !block.record->live) && range_holds(HEAP_SPACE, address)) block = block_in_slot(address);
  bool holds = block.record && block.record->live && address - block.range.start < max_size(block.range.size, 1);
  return holds ? block : (Block){0};
}

static void push(uintptr_t address) {
  if (pending_count == pending_room) {
    pending_room = max_size(2 * pending_room, PAGE_BYTES);
    pending = rs_private_resize(pending, pending_room * sizeof *pending);
  }
  pending[pending_count++] = address;
}

// ---- Pointers into the middle that own their block all the same ----

static bool points_to_virtual_table(uintptr_t object) {
  uintptr_t table, function;
  if (copy_from_program(&table, object, 8) < 8 || table % 8 || !module_at(table)) return false;
  if (copy_from_program(&function, table, 8) < 8) return false;
  const Module *module = module_at(function);
  return module && range_holds(module->code, function);
}

static bool owns_through_interior(Range block, uintptr_t pointer) {
  size_t offset = pointer - block.start, rest = block.size - offset;
  const uint64_t *header = (const uint64_t *)block.start;
  if (offset % 8 || !range_holds(HEAP_SPACE, pointer)) return false;
  if (block.size >= PAGE_BYTES && !page_is_readable(block.start)) return false;
  bool after_count = offset == 8 && header[0] && rest % header[0] == 0; // new[], or a length before the data
  bool old_string = offset == 24 && header[0] <= header[1] && header[1] + 1 == rest;
  bool second_base = range_holds(block, pointer + 7) && shadow_covers((Range){header[0], 8}) &&
                     !range_holds(HEAP_SPACE, header[0]) && points_to_virtual_table(block.start) &&
                     points_to_virtual_table(pointer);
  return after_count || old_string || second_base;
}

// ---- Pointers that the MPI library, or a routine that has returned, has merely not cleared ----

static bool library_has_let_go;

void rs_library_let_go(void) { library_has_let_go = true; }

void rs_retain(uintptr_t address) {
  Block block = live_block_holding(address);
  if (block.record) block.record->retained = true;
}

static bool is_of_mpi_library(uintptr_t place) {
  Block holder = live_block_holding(place);
  if (holder.record) return holder.record->by_mpi_code;
  const Module *module = module_at(place);
  return module && module->role == MODULE_MPI;
}

static bool is_stale(const Record *target, uintptr_t place) {
  if (target->owner == OWNER_LIBRARY) return false;
  if (main_frame_pointer_is_stale(place, target->allocated)) return true;
  return library_has_let_go && !target->retained && is_of_mpi_library(place) && !has_mpi_frame(target->allocated);
}

// ---- Following pointers ----

static void raise_to(Block block, Reach reach) {
  uncertain -= reach == REACH_CERTAIN;
  block.record->reach = reach;
  push(block.range.start);
}

static void follow(uintptr_t pointer, uintptr_t place) {
  Block block = live_block_holding(pointer);
  if (!block.record || block.record->reach >= REACH_CERTAIN || block.record == leader) return;
  if (is_stale(block.record, place)) return;
  Reach was = block.record->reach, reach = source;
  if (source == REACH_CERTAIN && pointer != block.range.start && !owns_through_interior(block.range, pointer))
    reach = REACH_POSSIBLE;
  if (source == REACH_CHARGED && was != REACH_INDIRECT) return;
  if (source == REACH_CHARGED) charged += block.range.size;
  if (source == REACH_INDIRECT && was == REACH_LOST) block.record->reach = REACH_INDIRECT; // already scanned
  else if (reach > was) raise_to(block, reach);
}

static bool is_defined(uintptr_t place, size_t size) {
  return shadow_prefix_without((Range){place, size}, UNDEFINED_STATES | BYTE_FORBIDDEN) == size;
}

static bool is_of_program(uintptr_t place) {
  Block holder = live_block_holding(place);
  if (holder.record) return holder.record->owner == OWNER_PROGRAM;
  const Module *module = module_at(place);
  return !module || module->role == MODULE_PROGRAM;
}

static void follow_shifted(Block block, const uintptr_t *place) {
  if (!block.record || block.record->reach >= REACH_SHIFTED || is_stale(block.record, (uintptr_t)place)) return;
  found_shifted = true;
  raise_to(block, REACH_SHIFTED);
}

// Only the program is thought to shift its pointers.
static bool may_hold_shifted(const uintptr_t *place) {
  return UNLIKELY(may_be_shifted(*place)) && block_in_slot(*place).range.start != *place &&
         is_defined((uintptr_t)place, 8) && is_of_program((uintptr_t)place);
}

static void seek_shifted(Range range) {
  const uintptr_t *first = (const uintptr_t *)round_up(range.start, 8), *end = (void *)round_down(range_end(range), 8);
  for (const uintptr_t *run = first, *after; run < end; run = after + 1) {
    for (after = run; after < end && may_hold_shifted(after);) after++;
    size_t shift = after > run ? shifted_alike(run, after - run) : 0;
    for (const uintptr_t *place = run; place < after; place++) {
      StoredPointer stored = {*place, (uintptr_t)place, place > first ? place[-1] : 0, place + 1 < end ? place[1] : 0};
      follow_shifted(shift ? block_in_slot(*place + shift) : shifted_source(&stored), place);
    }
  }
}

// An address has six bytes, and the heap's have few values in the highest that is not zero. The two above the six may
// hold a tag.
static void seek_unaligned(Range range) {
  enum { ADDRESS_BYTES = 6 };
  unsigned telling = (63 - __builtin_clzl(HEAP_SPACE.start)) / 8;
  uintptr_t common = ~0UL << (64 - __builtin_clzl(HEAP_SPACE.start ^ (range_end(HEAP_SPACE) - 1)));
  uint64_t mask = repeated(common >> 8 * telling), wanted = repeated(HEAP_SPACE.start >> 8 * telling) & mask;
  for (uintptr_t next = range.start; range.size >= 8 && next < range_end(range); next += 8) {
    uintptr_t at = min_size(next, range_end(range) - 8);
    uint64_t unlike = (load_word((void *)at) & mask) ^ wanted;
    for (uint64_t hits = (unlike - repeated(1)) & ~unlike & repeated(0x80); hits; hits &= hits - 1) {
      uintptr_t place = at + __builtin_ctzll(hits) / 8 - telling, pointer = 0;
      if (place < range.start || place + ADDRESS_BYTES > range_end(range)) continue;
      memcpy(&pointer, (void *)place, ADDRESS_BYTES);
      if (range_holds(HEAP_SPACE, pointer) && block_in_slot(pointer).range.start == pointer &&
          is_defined(place, ADDRESS_BYTES))
        follow(pointer, place);
    }
  }
}

static void scan(Range range) {
  if (seeks_disguised) seek_unaligned(range), seek_shifted(range);
  for (uintptr_t at = round_up(range.start, 8); at + 8 <= range_end(range); at += 8) {
    uintptr_t word = *(const uintptr_t *)at;
    if (LIKELY(!range_holds(HEAP_SPACE, word) && !custom_blocks_exist)) continue;
    if (!(load_word(shadow_of(at)) & repeated(BYTE_STATE_BITS))) follow(word, at);
  }
}

static void drain(void) {
  while (pending_count && uncertain) {
    uintptr_t start = pending[--pending_count];
    Block block = live_block_holding(start);
    if (!block.record) continue;
    size_t rest = range_end(block.range) - start;
    if (rest > PIECE_BYTES) push(start + PIECE_BYTES);
    Reach reach = block.record->reach;
    if (reach != REACH_LOST) source = reach == REACH_SHIFTED ? REACH_POSSIBLE : min_size(reach, REACH_CERTAIN);
    roots_visit_touched((Range){start, min_size(rest, PIECE_BYTES + OVERLAP)}, scan);
  }
  pending_count = 0;
}

static void scan_root(Range range) {
  for (size_t at = 0; at < range.size && uncertain; at += PIECE_BYTES) {
    source = REACH_CERTAIN;
    scan((Range){range.start + at, min_size(range.size - at, PIECE_BYTES + OVERLAP)});
    drain();
  }
}

// ---- The passes ----

static void reset(Block block, void *unused) {
  (void)unused;
  block.record->reach = REACH_NONE;
  uncertain++;
}

static void keep(Block block) {
  if (!block.record || !block.record->live || block.record->reach >= REACH_CERTAIN) return;
  raise_to(block, REACH_CERTAIN);
  drain();
}

// The loader keeps some blocks only by pointers into their middle.
static void keep_if_system(Block block, void *unused) {
  (void)unused;
  Owner owner = block.record->owner;
  bool judged = owner == OWNER_LIBRARY ? rs_settings()->mpi_internals : owner != OWNER_LOADER;
  if (!judged) keep(block);
}

// Memory that a pool hands out in pieces is judged by those pieces.
static void keep_container(Block custom, void *unused) {
  (void)unused;
  Block container = range_holds(HEAP_SPACE, custom.range.start) ? block_in_slot(custom.range.start) : (Block){0};
  if (!container.record || container.record->reach >= REACH_CERTAIN) return;
  container.record->reach = REACH_CERTAIN;
  uncertain--;
}

static void spread_from(Block block, Reach reach) {
  leader = block.record;
  source = reach;
  push(block.range.start);
  drain();
  leader = NULL;
}

static void lead_if_unreached(Block block, void *unused) {
  (void)unused;
  if (block.record->reach != REACH_NONE) return;
  block.record->reach = REACH_LOST;
  spread_from(block, REACH_INDIRECT);
}

static void note_kept(Block block, void *unused) {
  (void)unused;
  if (block.record->reach == REACH_CERTAIN) block.record->reach = REACH_KEPT;
}

static void scan_again_if_reached(Block block, void *unused) {
  (void)unused;
  if (block.record->reach == REACH_NONE || block.record->by_mpi_code) return;
  push(block.range.start);
  drain();
}

// This takes several times as long as the plain search, so it waits until there seems to be a leak.
// A block that gets a shifted pointer of its own no longer explains another that lands in it, hence further rounds.
static void follow_disguised_pointers(void) {
  enum { MAX_ROUNDS = 3 };
  seeks_disguised = found_shifted = true;
  for (int round = 0; round < MAX_ROUNDS && found_shifted && (!round || shifted_any_unreached()); round++) {
    found_shifted = false;
    roots_visit(scan_root);
    reach_visit_blocks(scan_again_if_reached, NULL);
  }
  seeks_disguised = false;
}

bool reach_classify(bool tell_kept) {
  uncertain = 0;
  reach_visit_blocks(reset, NULL);
  custom_visit_live(keep_container, NULL);
  blocks_visit_live(keep_if_system, NULL);
  if (tell_kept) {
    scan_root(main_frame_pointers());
    reach_visit_blocks(note_kept, NULL);
  }
  roots_visit(scan_root);
  if (uncertain && !tell_kept) scan_root(main_frame_pointers());
  if (uncertain && shifted_begin()) follow_disguised_pointers();
  if (uncertain) reach_visit_blocks(lead_if_unreached, NULL);
  return uncertain;
}

size_t reach_charge(Block lost) {
  charged = 0;
  spread_from(lost, REACH_CHARGED);
  return charged;
}
