// dies.h: reading DWARF entries. An attribute is also looked for in the entry's abstract origin and specification.
#pragma once
#include "supervisor/symbols/image.h"
#include <dwarf.h>

enum { MAX_NESTING = 128 }; // bounds every walk, so that a corrupt file cannot exhaust the stack

#define FOR_EACH_CHILD(child, parent) \
  for (Dwarf_Die child, *child##_next = dwarf_child(parent, &child) ? NULL : &child; child##_next; \
       child##_next = dwarf_siblingof(&child, &child) ? NULL : &child)

const char *die_text(Dwarf_Die *die, unsigned attribute); // NULL if absent
bool die_constant(Dwarf_Die *die, unsigned attribute, int64_t *value);
int64_t die_number(Dwarf_Die *die, unsigned attribute); // 0 if absent
bool die_is_artificial(Dwarf_Die *die);
bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);
const char *unit_split_name(Dwarf_Die *skeleton);                           // of its .dwo file, or NULL
const char *die_file(Symbols *symbols, Dwarf_Die *die, unsigned attribute); // absolute; NULL if absent
const char *unit_path(Symbols *symbols, Dwarf_Die *unit, const char *path); // makes a unit's file name absolute

Language die_language(Dwarf_Die *die);
bool die_enclosing_function(Dwarf_Die *die, Dwarf_Die *function); // the innermost

// Calls `visit` for every entry below `root`. Classes are entered only inside functions, where GCC defines the methods
// of lambdas and local classes; elsewhere they hold mere declarations, and are most of a C++ unit.
typedef void DieVisitor(Dwarf_Die *die, void *context);
bool dies_visit(Dwarf_Die *root, DieVisitor *visit, void *context); // false if some cannot be read

// The function that holds an address, then the blocks and inlined calls that do, outermost first.
typedef struct {
  Unit *unit; // NULL without debug information
  Dwarf_Die chain[MAX_NESTING];
  size_t depth; // may be 0
} Scopes;
void scopes_at(Symbols *symbols, Image *image, uint64_t address, Scopes *scopes);
