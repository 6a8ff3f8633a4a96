// The memory that an argument points to, when it is no buffer: single values, arrays, statuses and strings.
#include "mpi/core/events.h"
#include "runtime/api/runs.h"
#include <string.h>

// An address or an attribute may be stored into an int. Other single words are handles, which short calls are full of.
INLINE bool is_worth_observing(const Call *call, Name name, Range range) {
  if (range.size != sizeof(Word)) return range.size > sizeof(Word);
  return name != ARG_request && parameter_of(call, name)->role == ROLE_OUT;
}

INLINE void observe(Call *call, Name name, Range range, bool written) {
  if (is_worth_observing(call, name, range) && !call->has_bad_argument)
    call->has_bad_argument = !on_array_used(call, name, range, written);
}

__attribute__((noinline)) static bool check_memory(Call *call, Name name, Range range, bool written) {
  const char *argument = argument_names[name];
  if (!range.start) {
    RAISE_RECOVERABLE(call, NULL_POINTER, .texts = {[1] = argument});
    return false;
  }
  size_t valid = rs_addressable_prefix(range, written, &call->site);
  if (valid == range.size) {
    observe(call, name, range, written);
    return true;
  }
  Finding finding = {.fault = FAULT_BAD_POINTER,
                     .numbers = {(int64_t)range.size, (int64_t)valid},
                     .texts = {[1] = argument, written ? "writes" : "reads"}};
  rs_locate(&finding, range.start + valid, &call->site);
  rs_expect_overrun(range.start + valid);
  if (finding.place.kind == PLACE_HEAP || finding.place.kind == PLACE_FREED) call_raise(call, &finding);
  else call_raise_fatal(call, &finding);
  call->has_bad_argument = true;
  return !call->rejected;
}

// `part` lies in the argument's memory, which begins at `start`.
static void check_defined_part(Call *call, Name name, uintptr_t start, Range part) {
  size_t defined = rs_defined_input_prefix(part, &call->site);
  if (defined == part.size || call->has_bad_argument) return;
  uint8_t bits;
  Finding finding = {.fault = FAULT_UNDEFINED_INPUT,
                     .numbers = {(int64_t)(part.start + defined - start)},
                     .texts = {[1] = argument_names[name]}};
  rs_relate_origin(&finding, rs_read_undefined((Range){part.start + defined, 1}, &bits, &call->site));
  call_raise(call, &finding);
  call->has_bad_argument = true;
}

__attribute__((noinline)) static bool check_suspect_input(Call *call, Name name, Range range) {
  if (!check_memory(call, name, range, false)) return false;
  check_defined_part(call, name, range.start, range);
  return true;
}

inline unsigned call_inspect_output(Call *call, Name name, Range range) {
  if (!range.size) return 0;
  unsigned found = rs_inspect(range, NULL, true, &call->site);
  if (UNLIKELY(found & FOUND_SUSPECT)) check_memory(call, name, range, true);
  else observe(call, name, range, true);
  return found;
}

bool call_check_output(Call *call, Name name, Range range) {
  return !(call_inspect_output(call, name, range) & FOUND_SUSPECT) || !call->rejected;
}

bool call_check_input(Call *call, Name name, Range range) {
  if (!range.size) return true;
  if (UNLIKELY(rs_inspect(range, NULL, false, &call->site) & (FOUND_SUSPECT | FOUND_UNDEFINED)))
    return check_suspect_input(call, name, range);
  observe(call, name, range, false);
  return true;
}

void call_check_displacements(Call *call, Name name, Range range, Name counts) {
  if (!range.size) return;
  if (LIKELY(!(rs_inspect(range, NULL, false, &call->site) & (FOUND_SUSPECT | FOUND_UNDEFINED)))) {
    observe(call, name, range, false);
    return;
  }
  if (!check_memory(call, name, range, false)) return;
  size_t element = parameter_of(call, name)->element;
  for (size_t i = 0; i < range.size / element; i++)
    if (arg_element(call, counts, i))
      check_defined_part(call, name, range.start, (Range){range.start + i * element, element});
}

bool call_check_string(Call *call, Name name, const char *text) {
  size_t length = 0;
  for (size_t valid = SMALLEST_PAGE, found = valid; text && valid == SMALLEST_PAGE && found == valid; length += found) {
    valid = rs_addressable_prefix(range_at(text + length, SMALLEST_PAGE), false, &call->site);
    found = strnlen(text + length, valid);
  }
  return call_check_input(call, name, range_at(text, length + 1));
}
