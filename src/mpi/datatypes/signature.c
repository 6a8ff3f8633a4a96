// A sequence of basic types is hashed as a polynomial modulo 2^61 - 1, so that two sequences can be joined, and one
// repeated, from their hashes alone.
#include "mpi/datatypes/nodes.h"
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const uint64_t MODULUS = (1ULL << 61) - 1, RADIX = 0x1b873593cc9e2d51 % ((1ULL << 61) - 1);

typedef struct {
  uint64_t hash, shift; // shift is RADIX to the power of the length
} Polynomial;
static const Polynomial EMPTY = {0, 1};

static uint64_t multiply_add(uint64_t a, uint64_t b, uint64_t c) {
  unsigned __int128 whole = (unsigned __int128)a * b + c;
  uint64_t folded = (uint64_t)(whole & MODULUS) + (uint64_t)(whole >> 61);
  return folded >= MODULUS ? folded - MODULUS : folded;
}

static Polynomial joined(Polynomial a, Polynomial b) {
  return (Polynomial){multiply_add(a.hash, b.shift, b.hash), multiply_add(a.shift, b.shift, 0)};
}

static Polynomial repeated(Polynomial part, int64_t times) {
  Polynomial whole = EMPTY;
  for (; times > 0; times >>= 1, part = joined(part, part))
    if (times & 1) whole = joined(whole, part);
  return whole;
}

static Polynomial of_copies(const Datatype *type, int64_t count) {
  return repeated((Polynomial){type->hash, type->hash_shift}, count);
}

static Polynomial of_members(const Datatype *type) {
  Polynomial whole = EMPTY;
  for (size_t i = 0; i < type->member_count; i++)
    whole = joined(whole, of_copies(type->members[i].type, type->members[i].count));
  return whole;
}

void signature_compute(Datatype *node) {
  Polynomial whole = node->basic_id ? (Polynomial){node->basic_id, RADIX} : repeated(of_members(node), node->repeats);
  node->hash = whole.hash;
  node->hash_shift = whole.shift;
  for (size_t i = 0; i < node->member_count; i++) node->signature_flags |= node->members[i].type->signature_flags;
  if (!node->basic_id) return;
  if (node->basic_class == CLASS_PACKED || node->basic_class == CLASS_UNKNOWN) node->signature_flags = SIGNATURE_PACKED;
  if (node->basic_class == CLASS_BYTE) node->signature_flags = SIGNATURE_BYTES;
}

// Most messages have one basic type. Its id and their size say all, so they are spared the polynomial.
inline Signature signature_of(const Datatype *type, int64_t count) {
  if (count <= 0 || !type->size) return (Signature){0};
  Signature signature = {.bytes = count * type->size, .flags = (uint16_t)type->signature_flags};
  if (type->uniform) signature.hash = signature.basic_id = type->uniform->basic_id;
  else signature.hash = of_copies(type, count).hash;
  return signature;
}

// Appends the first `bytes` bytes of copies of `type`. False if they end inside an element.
static bool append_prefix(Polynomial *prefix, const Datatype *type, int64_t bytes) {
  *prefix = joined(*prefix, of_copies(type, bytes / type->size));
  bytes %= type->size;
  if (!bytes || type->basic_id) return !bytes;
  int64_t one_repeat = type->size / type->repeats;
  if (bytes >= one_repeat) *prefix = joined(*prefix, repeated(of_members(type), bytes / one_repeat));
  bytes %= one_repeat;
  for (const Member *member = type->members; bytes > 0; member++) {
    int64_t taken = smaller(bytes, member->count * member->type->size);
    if (!append_prefix(prefix, member->type, taken)) return false;
    bytes -= taken;
  }
  return true;
}

// Whether the first `bytes` bytes of copies of `type` are those of `sent`.
static bool begins_with(const Datatype *type, Signature sent, int64_t bytes) {
  if (type->uniform) return type->uniform->basic_id == sent.basic_id;
  const Datatype *basic = sent.basic_id ? datatype_basic(sent.basic_id) : NULL;
  Polynomial prefix = EMPTY;
  return append_prefix(&prefix, type, bytes) &&
         prefix.hash == (basic ? of_copies(basic, bytes / basic->size).hash : sent.hash);
}

SignatureMatch signature_match(Signature sent, const Datatype *type, int64_t count) {
  if (!sent.bytes) return SIGNATURES_MATCH;
  int64_t room = count > 0 ? count * type->size : 0;
  SignatureMatch by_size = sent.bytes > room ? SIGNATURE_TOO_LONG : SIGNATURES_MATCH;
  if (!room || ((sent.flags | type->signature_flags) & SIGNATURE_PACKED)) return by_size;
  if (sent.bytes > room && !sent.basic_id) return by_size; // the hash of a mixed message cannot be cut short
  return begins_with(type, sent, smaller(sent.bytes, room)) ? by_size : SIGNATURES_DIFFER;
}

bool signatures_equal(Signature a, Signature b) {
  return a.bytes == b.bytes &&
         (((a.flags | b.flags) & SIGNATURE_PACKED) || (a.hash == b.hash && a.basic_id == b.basic_id));
}

// ---- In words ----

static bool is_full(const Description *description) {
  return strlen(description->text) + 1 == sizeof description->text;
}

__attribute__((format(printf, 2, 3))) static void append(Description *description, const char *format, ...) {
  size_t used = strlen(description->text);
  va_list values;
  va_start(values, format);
  vsnprintf(description->text + used, sizeof description->text - used, format, values);
  va_end(values);
  if (is_full(description)) memcpy(description->text + sizeof description->text - sizeof "...", "...", sizeof "...");
}

static void describe(Description *description, const Datatype *type, int64_t count, bool is_member) {
  if (!type->name && type->uniform) {
    describe(description, type->uniform, count * (type->size / type->uniform->size), is_member);
  } else if (!type->name && type->member_count == 1) {
    describe(description, type->members[0].type, count * type->repeats * type->members[0].count, is_member);
  } else {
    if (count != 1 || !is_member) append(description, "%lld x ", (long long)count * type->repeats);
    append(description, "%s", type->name ? type->name : "{");
    for (size_t i = 0; !type->name && i < type->member_count && !is_full(description); i++) {
      if (i) append(description, ", ");
      describe(description, type->members[i].type, type->members[i].count, true);
    }
    if (!type->name) append(description, "}");
  }
}

Description datatype_describe(const Datatype *type, int64_t count) {
  Description description = {""};
  if (type && type->size) describe(&description, type, count, false);
  else append(&description, "no data");
  return description;
}

Description signature_describe(Signature signature) {
  const Datatype *basic = signature.basic_id > UNKNOWN_BASIC_ID ? datatype_basic(signature.basic_id) : NULL;
  if (basic || !signature.bytes) return datatype_describe(basic, basic ? signature.bytes / basic->size : 0);
  Description description = {""};
  append(&description, "%lld bytes of mixed types", (long long)signature.bytes);
  return description;
}
