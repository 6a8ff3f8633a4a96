// layout.h: compares the elements of a buffer with the declared type of the memory that they lie in.
#pragma once
#include "mpi/buffers/buffer.h"
#include "runtime/api/debuginfo.h"

// The first element that contradicts a declaration.
typedef struct {
  uintptr_t address;
  const Datatype *basic;
  const char *member;        // the innermost member there; NULL if there is none
  const TypeFacts *declared; // of the scalar there
} Mismatch;

// Only what lies inside the view is compared. Bytes and characters agree with everything.
bool layout_mismatches(const View *view, const Buffer *buffer, Mismatch *mismatch);

// Whether the buffer is characters, and the view a char pointer or a string object that it does not copy as a whole.
bool layout_takes_pointer_for_text(const View *view, const Buffer *buffer, Mismatch *mismatch);
const TypeFacts *layout_first_word(TypeId id); // a vector's is the pointer to its elements

// The innermost member that holds an address.
typedef struct {
  const char *name;
  Range bytes;
  bool is_array, is_in_common;
  uintptr_t parent_start;
  const VariableAnswer *parent;
} MemberAt;

bool layout_member_at(const View *view, uintptr_t address, MemberAt *member);
// Whether `end` falls in the middle of one of the member's siblings.
bool layout_splits_sibling(const MemberAt *member, uintptr_t end);
