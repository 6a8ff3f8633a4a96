// Runs a row's effects, and holds the simple ones.
#include "runtime/process/effects/syscall_effects.h"
#include "runtime/base/thread.h"
#include "runtime/bounds/bounds.h"
#include "runtime/check/check.h"
#include "runtime/check/places.h"
#include "runtime/heap/heap.h"
#include "runtime/process/effects/effects.h"
#include <errno.h>
#include <sys/stat.h>

// ---- Ranges ----

static void check_range(SystemCall *call, Range range, bool for_writing) {
  if (call->reported || !range.size) return;
  bool required = call->argument->effect == effect_filled || (call->argument->count && call->argument->fields);
  if (call->phase == PHASE_FAULTED && (range.start || required))
    call->reported = !check_mapped(range, for_writing, call->name, call->site);
  // A range with no shadow is left to the kernel, which will answer EFAULT if it cares.
  if (call->phase == PHASE_BEFORE && shadow_covers((Range){range.start, 1}))
    call->reported = !(for_writing ? check_write : check_read)(range, call->name, call->site) ||
                     !bounds_check_range(range, for_writing, call->name, *call->site);
}

static void require_defined(SystemCall *call, Range range) {
  if (call->phase == PHASE_BEFORE && !call->reported && range.start)
    call->reported = !check_defined(range, call->name, call->argument->name, call->site);
}

void call_reads(SystemCall *call, uintptr_t start, size_t size) {
  check_range(call, (Range){start, size}, false);
  require_defined(call, (Range){start, size});
}

void call_reads_fields(SystemCall *call, uintptr_t start, size_t size, uint64_t fields) {
  check_range(call, (Range){start, size}, false);
  while (start && fields) {
    unsigned first = __builtin_ctzl(fields), length = __builtin_ctzl(~(fields >> first));
    require_defined(call, (Range){start + first, length});
    fields &= fields + (1ULL << first);
  }
}

void call_writes(SystemCall *call, uintptr_t start, size_t room, size_t written) {
  check_range(call, (Range){start, room}, true);
  if (call->phase == PHASE_AFTER && start && !syscall_failed(call->result))
    rs_mark_defined((Range){start, min_size(written, room)});
}

void call_writes_what_fits(SystemCall *call, uintptr_t start, uint32_t length) {
  uint32_t *room = &call->offered->rooms[call->lengths_seen++ % MAX_OFFERED_LENGTHS];
  if (call->phase == PHASE_BEFORE) *room = length;
  call_writes(call, start, *room, length);
}

bool call_peek(void *to, uintptr_t from, size_t size) {
  if (mapped_prefix(covered_part((Range){from, size}), false) < size) return false;
  memcpy(to, (const void *)from, size);
  return true;
}

size_t call_count(const SystemCall *call) {
  unsigned number = call->argument->count;
  if (!number) return 1;
  long value = call->args[number - 1];
  if (call->arguments[number - 1].width == 8) return value;
  return (int)value < 0 ? 0 : (int)value;
}

// ---- Simple effects ----

static size_t size_of_all(const SystemCall *call) {
  size_t size;
  return __builtin_mul_overflow(call_count(call), call->argument->unit, &size) ? SIZE_MAX : size;
}

void effect_in(SystemCall *call, uintptr_t value) {
  uint64_t fields = call->argument->fields;
  if (fields == ALL_FIELDS) call_reads(call, value, size_of_all(call));
  else call_reads_fields(call, value, size_of_all(call), fields);
}

// Writing the first byte of a page to a pipe is how unwinders and profilers ask whether they may read that page.
void effect_written(SystemCall *call, uintptr_t value) {
  struct stat file = {0};
  bool may_probe = call_count(call) == 1 && value && value % PAGE_BYTES == 0;
  if (!may_probe || RAW_SYSCALL(SYS_fstat, call->args[0], &file) || !S_ISFIFO(file.st_mode)) effect_in(call, value);
}

void effect_out(SystemCall *call, uintptr_t value) { call_writes(call, value, size_of_all(call), SIZE_MAX); }

void effect_in_out(SystemCall *call, uintptr_t value) {
  effect_in(call, value);
  effect_out(call, value);
}

void effect_filled(SystemCall *call, uintptr_t value) {
  call_writes(call, value, size_of_all(call), call->result * call->argument->unit);
}

void effect_if_positive(SystemCall *call, uintptr_t value) {
  call_writes(call, value, size_of_all(call), call->result > 0 ? SIZE_MAX : 0);
}

void effect_if_interrupted(SystemCall *call, uintptr_t value) {
  call_writes(call, value, size_of_all(call), 0);
  if (call->result == -EINTR && value) rs_mark_defined((Range){value, size_of_all(call)});
}

void effect_text(SystemCall *call, uintptr_t value) {
  if (call->phase == PHASE_AFTER) return;
  size_t length = 0;
  for (size_t piece = 0, found = 0; found == piece; length += found) {
    piece = mapped_prefix(covered_part((Range){value + length, PAGE_BYTES - (value + length) % PAGE_BYTES}), false);
    if (!piece) break;
    found = strnlen((const char *)(value + length), piece);
  }
  call_reads(call, value, length + 1);
}

void effect_texts(SystemCall *call, uintptr_t value) {
  for (uintptr_t text = value; text && call->phase != PHASE_AFTER; value += sizeof text) {
    call_reads(call, value, sizeof text);
    if (!call_peek(&text, value, sizeof text)) return;
    effect_text(call, text);
  }
}

// The counting argument points to the room, which the kernel replaces with the length.
void effect_sized_by_pointer(SystemCall *call, uintptr_t value) {
  uintptr_t pointer = call->args[call->argument->count - 1];
  int length;
  if (!value || !call_peek(&length, pointer, sizeof length)) return;
  call_reads(call, pointer, sizeof length);
  call_writes(call, pointer, sizeof length, SIZE_MAX);
  if (length >= 0) call_writes_what_fits(call, value, length);
}

// ---- What is not described ----

// The memory that the kernel might write, if `value` is a pointer: the rest of its block or frame, or else a page.
static Range object_at(uintptr_t value, const Site *site) {
  HeapBlock block;
  Frame frame;
  if (heap_block_near(value, &block))
    return (Range){value, block.live && range_holds(block.range, value) ? range_end(block.range) - value : 0};
  if (range_holds(this_thread.stack, value) && frame_holding(value, site, &frame, NULL))
    return (Range){value, frame.cfa - value};
  return (Range){value, mapped_prefix(covered_part((Range){value, PAGE_BYTES}), false)};
}

// Defines the object and whatever it may point to. Returns whether there is one.
static bool may_have_written(const SystemCall *call, uintptr_t value) {
  enum { POINTERS_FOLLOWED = 32 };
  if (call->phase != PHASE_AFTER || syscall_failed(call->result)) return false;
  Range object = object_at(value, call->site);
  for (size_t at = 0; at + 8 <= min_size(object.size, (size_t)POINTERS_FOLLOWED * 8); at += 8)
    rs_mark_defined(object_at(load_word((const void *)(object.start + at)), call->site));
  rs_mark_defined(object);
  return object.size;
}

// The size and the direction in a request's number are often those of a header at best, and many numbers have none.
void effect_driver(SystemCall *call, uintptr_t value) { may_have_written(call, value); }

static void report_unknown_effects(const char *name, long number) {
  static uint8_t reported[SMALLEST_PAGE];
  char text[MAX_TEXT];
  if (library_is_running() || __atomic_exchange_n(&reported[(size_t)number % SMALLEST_PAGE], 1, __ATOMIC_RELAXED))
    return;
  if (name) format_text(text, sizeof text, "ranksan does not know all the memory that a call of %s used", name);
  else format_text(text, sizeof text, "ranksan does not know what memory system call %ld uses", number);
  rs_incomplete(text);
}

void effect_opaque(SystemCall *call, uintptr_t value) {
  if (may_have_written(call, value)) report_unknown_effects(call->name, call->number);
}

// ---- Rows ----

static const Argument *arguments_of(const Row *row, const long args[6]) {
  if (!row->forms) return row->arguments;
  const Form *form = row->forms;
  while ((args[row->selector - 1] & form->mask) != form->value) form++;
  return form->arguments;
}

void call_run_row(const Row *row, long number, const long args[6], Phase phase, long result, OfferedLengths *offered,
                  const Site *site) {
  SystemCall call = {number, row->name, args, arguments_of(row, args), NULL, phase, result, site, false, offered, 0};
  for (size_t i = 0; i < 6; i++) {
    call.argument = &call.arguments[i];
    if (call.argument->effect) call.argument->effect(&call, args[i]);
  }
}

static const Row *row_for(long number) {
  static const Row unknown = {.arguments = {OPAQUE(1), OPAQUE(2), OPAQUE(3), OPAQUE(4), OPAQUE(5), OPAQUE(6)}};
  const Row *row = syscall_row(number);
  return row ? row : &unknown;
}

void syscall_check_before(long number, const long args[6], OfferedLengths *offered, const Site *site) {
  call_run_row(row_for(number), number, args, PHASE_BEFORE, 0, offered, site);
}

void syscall_note_after(long number, const long args[6], long result, OfferedLengths *offered, const Site *site) {
  call_run_row(row_for(number), number, args, result == -EFAULT ? PHASE_FAULTED : PHASE_AFTER, result, offered, site);
}

const char *syscall_name(long number) {
  const Row *row = syscall_row(number);
  return row ? row->name : "an unknown system call";
}

unsigned syscall_argument_bytes(long number, const long args[6], unsigned index) {
  const Row *row = syscall_row(number);
  return row ? arguments_of(row, args)[index].width : 0;
}

const char *syscall_argument_name(long number, const long args[6], unsigned index) {
  return arguments_of(syscall_row(number), args)[index].name;
}
