// affine.h: an address in unoptimised code as a sum of terms, and the declared arrays that it indexes.
#pragma once
#include "runtime/bounds/function.h"

enum { MAX_TERMS = 14, MAX_REFERENCES = 3 };

typedef struct Symbol Symbol;
typedef struct {
  int64_t coefficient;
  Symbol *symbol, *multiplier; // only a subscript has a multiplier, and it may be NULL
} Term;

typedef struct {
  enum { FROM_NOTHING, FROM_CFA, FROM_STATIC } base; // a static address is all in the constant
  bool has_anchor;
  int64_t constant;
  int64_t anchor; // the constant as it was when the address of a variable was taken
  size_t count;
  Term terms[MAX_TERMS];
} Affine;

// What a loaded word is declared to be.
typedef struct {
  const char *name;
  TypeId type;
  bool is_member;
  const Variable *indirect; // the word is the address of this variable, which has the type
} Declaration;

// A value that the analysis does not look into.
struct Symbol {
  enum { SYMBOL_OTHER, SYMBOL_LOADED, SYMBOL_SUBSCRIPT } kind; // the last was computed in 32 bits, and widened
  uint32_t position;                                           // of the instruction that made it
  uint64_t number;                                             // equal for values that are computed alike
  Affine *address;                                             // SYMBOL_LOADED
  bool is_resolved;
  Declaration declaration;
  uint32_t cell;      // 0 until it is captured
  Source slot;        // if it is a 32-bit word of the frame plus a constant
  uint32_t loaded_at; // then, the position of the load
  Symbol *next;
};

uint64_t affine_hash(const Affine *value);                                      // of all but the constant
bool is_field_of(const Symbol *field, const Symbol *descriptor, size_t offset); // by where the two were loaded from
// Where a loaded pointer points, if it is a word of the frame or a field.
bool location_of_word(const Symbol *loaded, Location *at);

// How the processor's half serves the matching.
typedef struct Matcher {
  const Function *function;
  uintptr_t pc;
  // Where the function stores to a slot of its frame; 0 if it has not yet.
  uint32_t (*position_of_store)(struct Matcher *matcher, int64_t cfa_offset);
  // Of a subscript, or of the address that a word was loaded from.
  Source (*source_of)(struct Matcher *matcher, Symbol *symbol);
} Matcher;

// False if the place is not at a fixed distance from the CFA, in a function that has a frame pointer.
bool offset_from_cfa(Location at, int64_t *offset);
// Returns how many arrays have subscripts to test. `is_complete` says that those tests keep it inside its object.
size_t match_arrays(Matcher *matcher, const Affine *address, ArrayReference found[MAX_REFERENCES], bool *is_complete);
