// memory.c: the tags of NaNs in memory. The last byte of a tag's word is BYTE_PARTIAL with no undefined bit, and the
// origin map holds the tag. So it is defined but not plain, and whatever copies or overwrites shadow does so for tags.
#include "runtime/check/check.h"
#include "runtime/check/report.h"
#include "runtime/floats/nans.h"
#include "runtime/shadow/plain_ranges.h"
#include "runtime/shadow/states.h"
#include <sys/uio.h>

enum { LAST_BYTE = NAN_TAG_BYTES - 1, EXTENDED_BYTES = 16 };

NanTag nan_tag_at(uintptr_t word) {
  if (!shadow_covers((Range){word, NAN_TAG_BYTES}) || !holds_nan_tag(word + LAST_BYTE)) return 0;
  NanTag tag = *origin_slot_of(word + LAST_BYTE);
  return tag_fits(tag, *(const UnalignedHalfWord *)word) ? tag : 0;
}

void nan_drop_tag(uintptr_t word) {
  if (shadow_covers((Range){word, NAN_TAG_BYTES}) && holds_nan_tag(word + LAST_BYTE))
    *shadow_of(word + LAST_BYTE) &= (uint8_t)~BYTE_PARTIAL;
}

void rs_nan_put_tag(uintptr_t last_byte, NanTag tag) {
  if (!tag || !shadow_covers((Range){last_byte, 1}) || state_at(last_byte) != BYTE_DEFINED) return;
  if (!keeps_undefined(last_byte)) {
    nan_note_lost(tag);
    return;
  }
  plain_ranges_forget((Range){last_byte, 1});
  *undefined_bits_of(last_byte) = 0;
  *origin_slot_of(last_byte) = tag;
  *shadow_of(last_byte) |= BYTE_PARTIAL;
}

static NanTag next_tag(Range *rest) {
  uintptr_t start = rest->start, end = range_end(covered_part(*rest));
  for (uintptr_t at = start + LAST_BYTE; at < end; at++) {
    at += shadow_prefix_without((Range){at, end - at}, BYTE_PARTIAL);
    if (at < end && state_at(at) == BYTE_FRESH) at += shadow_prefix_of((Range){at, end - at}, BYTE_FRESH) - 1;
    NanTag tag = at < end ? nan_tag_at(at - LAST_BYTE) : 0;
    if (!tag) continue;
    *rest = (Range){at + 1, end - at - 1};
    return tag;
  }
  return 0;
}

NanTag rs_nan_next_followed(Range *rest) {
  NanTag tag;
  while ((tag = next_tag(rest)) && !nan_is_followed(tag)) nan_drop_tag(rest->start - NAN_TAG_BYTES);
  return tag;
}

void rs_nans_lose(Range range) {
  for (NanTag tag; (tag = next_tag(&range));) nan_note_lost(tag);
}

// In bytes of no known type, four may look like a NaN by chance. Eight hardly do.
NanTag rs_nan_unfollowed_in(Range range, size_t element) {
  enum { EXPONENT_AT = 8, EXTENDED_NAN = 0xffff };
  if (!rs_nans_unfollowed) return 0;
  size_t step = element ?: sizeof(UnalignedHalfWord), size = element ?: sizeof(uint64_t);
  for (uintptr_t at = range.start; at + size <= range_end(range); at += step) {
    uint64_t value = size == sizeof(UnalignedHalfWord) ? *(const UnalignedHalfWord *)at : load_word((const void *)at);
    if (LIKELY(!word_is_nan((uint32_t)(value >> 32 ?: value), FORM_SINGLE)) && size != EXTENDED_BYTES) continue;
    NanTag tag = 0;
    if (size != EXTENDED_BYTES) tag = nan_by_bits(value, size);
    else if ((uint16_t)load_word((const void *)(at + EXPONENT_AT)) == EXTENDED_NAN)
      tag = nan_by_bits(value >> 11 | 0xfffULL << 52, sizeof(uint64_t));
    if (!tag && !element && value >> 32 == (uint32_t)value) tag = nan_by_bits(value >> 32, sizeof(UnalignedHalfWord));
    if (tag && !nan_tag_at(at + min_size(size, sizeof(uint64_t)) - NAN_TAG_BYTES)) return tag;
  }
  return 0;
}

NanTag rs_nan_in(Range range, size_t element) {
  NanTag oldest = 0;
  bool any = false;
  Range rest = range;
  for (NanTag tag; (tag = next_tag(&rest)); any = true)
    if (!nan_is_reported(tag) && (!oldest || nan_is_older(tag, oldest))) oldest = tag;
  return any ? oldest : rs_nan_unfollowed_in(range, element);
}

static void check_written(Range range, const char *routine, const Site *site) {
  range.size = rs_addressable_prefix(range, false, site);
  rs_nan_reaches(rs_nan_in(range, 0), SINK_FILE, routine, site);
}

void nans_check_syscall(long number, const long arguments[6], const Site *site) {
  bool is_one = number == SYS_write || number == SYS_pwrite64;
  if ((!is_one && number != SYS_writev && number != SYS_pwritev && number != SYS_pwritev2) ||
      scope_of(site) != SCOPE_ALL)
    return;
  const char *routine = is_one ? "write" : "writev";
  if (is_one) check_written((Range){(uintptr_t)arguments[1], (size_t)arguments[2]}, routine, site);
  struct iovec piece;
  for (long i = 0; !is_one && i < smaller(arguments[2], UIO_MAXIOV); i++)
    if (copy_from_program(&piece, (uintptr_t)arguments[1] + (size_t)i * sizeof piece, sizeof piece) == sizeof piece)
      check_written(range_at(piece.iov_base, piece.iov_len), routine, site);
}
