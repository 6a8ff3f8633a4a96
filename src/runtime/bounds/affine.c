#include "runtime/bounds/affine.h"

bool offset_from_cfa(Location at, int64_t *offset) {
  *offset = at.offset + (at.base == BASE_BP ? 2 * RETURN_ADDRESS_OFFSET : 0);
  return (at.base == BASE_CFA || at.base == BASE_BP) && !at.has_field;
}

uint64_t affine_hash(const Affine *value) {
  uint64_t hash = value->base;
  for (const Term *term = value->terms; term < value->terms + value->count; term++)
    hash +=
        (uint64_t)term->coefficient * hash_words(term->symbol->number, term->multiplier ? term->multiplier->number : 0);
  return hash;
}

bool is_field_of(const Symbol *field, const Symbol *descriptor, size_t offset) {
  return field->address && affine_hash(field->address) == affine_hash(descriptor->address) &&
         field->address->constant == descriptor->address->constant + (int64_t)offset;
}

bool location_of_word(const Symbol *loaded, Location *at) {
  const Affine *address = loaded->address;
  *at = (Location){.base = BASE_CFA, .indirect = true, .has_field = address->count};
  if (address->count == 1 && !address->base && address->terms->symbol->address) {
    at->field = (int32_t)address->constant;
    address = address->terms->symbol->address;
  }
  at->offset = address->constant;
  return address->base == FROM_CFA && !address->count;
}
