// nans.h: which NaNs the program's arithmetic has made, and where. Any thread may call, from any instruction.
//
// All NaNs from one call stack have one origin. Following them costs a rule for each instruction that touches one, so
// an origin has a budget. Once that is spent its NaNs lose their tags as they are met, and run at full speed.
#pragma once
#include "runtime/api/nans.h"
#include "runtime/base/base.h"

// ---- Tags ----

// An integer's tag says that it was converted from a NaN.
typedef enum { FORM_SINGLE, FORM_DOUBLE, FORM_EXTENDED, FORM_INTEGER } NanForm;

// A tag is a mark, a form and a number. The mark tells it from what a shift or shuffle has left of one, and is no kind
// of OriginId, whose map holds the tags of memory.
enum { TAG_NUMBER_BITS = 18, TAG_MARK_SHIFT = TAG_NUMBER_BITS + 2, TAG_MARK = 0xea5 };
static inline NanForm tag_form(NanTag tag) { return tag >> TAG_NUMBER_BITS & 3; }
static inline uint32_t tag_number(NanTag tag) { return tag & ((1U << TAG_NUMBER_BITS) - 1); }
static inline NanTag tag_in_form(NanTag tag, NanForm form) {
  return tag ? (NanTag)TAG_MARK << TAG_MARK_SHIFT | (NanTag)form << TAG_NUMBER_BITS | tag_number(tag) : 0;
}
static inline NanForm form_of_size(size_t bytes) {
  return bytes == 4 ? FORM_SINGLE : bytes == 8 ? FORM_DOUBLE : FORM_EXTENDED;
}
// A NaN whose bytes were swapped, for a big-endian file, has its tag swapped too.
static inline NanTag tag_upright(NanTag tag) {
  if (tag >> TAG_MARK_SHIFT == TAG_MARK) return tag;
  return __builtin_bswap32(tag) >> TAG_MARK_SHIFT == TAG_MARK ? __builtin_bswap32(tag) : 0;
}

// ---- Values. A word is the four bytes that a tag goes with. ----

static inline bool word_is_nan(uint32_t word, NanForm form) {
  static const uint32_t quiet[] = {0x7fc00000, 0x7ff80000, 0xc0000000, 0};
  return (word & quiet[form]) == quiet[form];
}
// A tag outlives its NaN where unchecked code writes, so it counts only while the value agrees.
static inline bool tag_fits(NanTag tag, uint32_t word) {
  NanTag upright = tag_upright(tag);
  return upright && word_is_nan(upright == tag ? word : __builtin_bswap32(word), tag_form(upright));
}

// ---- nans.c ----

void nans_start(void (*on_first_nan)(void));
// Each returns 0 if the NaN is not to be followed. The form is left to the caller.
NanTag nan_made(const Calculation *calculation, const Site *site);
NanTag nan_converted(NanTag tag, const Site *site);
// One more instruction has met this NaN. Returns whether it is still followed.
bool nan_charge(NanTag tag);
void nan_note_spread(NanTag tag, bool has_lost_sign); // arithmetic has passed it on
void nan_note_lost(NanTag tag);                       // a copy lies where no tag can
bool nan_is_older(NanTag tag, NanTag other);
bool nan_is_followed(NanTag tag);
bool nan_is_reported(NanTag tag);
// The likeliest origin of a value of 4 or 8 bytes that has no tag; 0 unless it has the bits of an unfollowed NaN.
NanTag nan_by_bits(uint64_t value, size_t bytes);

// ---- memory.c ----

NanTag nan_tag_at(uintptr_t word); // of the four bytes there
void nan_drop_tag(uintptr_t word);
// For a system call that is about to be made.
void nans_check_syscall(long number, const long arguments[6], const Site *site);

// ---- libraries.c: the functions of libraries that matter to NaNs ----

void nan_libraries_start(void);

// What a function that writes numbers as text is given. Each takes it as its second argument, but for the last.
typedef enum { NO_FORMATTER, FORMATS_REAL, FORMATS_COMPLEX, FORMATS_ARRAY, FORMATS_FLOAT_ARGUMENT } Formatter;
Formatter formatter_at(uintptr_t pc);
void formatters_visit(void (*visit)(Range code));
// The C library tests a number for NaN only to format it.
bool formats_what_it_tests(uintptr_t pc);
bool python_is_formatting(const Site *site); // so does whatever makes the text of a Python object
void formatter_check(Formatter formatter, const uintptr_t arguments[REGISTER_ARGUMENTS], const Site *site);

// Fills in the text and the size of the operands, if a function of libm that has a domain begins at `entry`.
// Returns how many operands it has, or 0. The size is 16 for a long double.
unsigned math_function_at(uintptr_t entry, Calculation *calculation);
