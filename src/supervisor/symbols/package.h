// package.h: split DWARF in a package file (.dwp), as section 7.3.5 of DWARF 5 and GNU's version 2 lay it out.
#pragma once
#include <elfutils/libdw.h>

// Joins each skeleton unit to its split unit in `package`, if it has it. `dwarf` must come from a writable mapping of a
// debug_sections_copy, and nothing may have asked for its split units yet.
void package_link(Dwarf *dwarf, Elf *package);
