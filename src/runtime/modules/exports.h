// exports.h: puts a function of ours in the place of one that a library exports. Unlike a preloaded definition, this
// leaves a program that lacks the library without the function.
#pragma once
#include "runtime/modules/modules.h"

typedef struct {
  const char *name;
  void *replacement;
  void **original; // is set if the library has the function; may be NULL
} Replacement;

// For every name that each function has, in references that are bound already and in those that are yet to be.
// The loader's list must hold still.
void exports_replace(const struct link_map *library, const Replacement *rows, size_t count);
