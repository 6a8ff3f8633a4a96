// translate.h: makes the code for a block. Needs the translator's lock, and the vector state saved.
#pragma once
#include "runtime/translator/blocks.h"

// Afterwards block->code[entry] is valid, unless what was learnt on the way has made it obsolete already.
void translate(Block *block, EntryPoint entry);
