// floats.h: what each instruction can do with a NaN.
#pragma once
#include <Zydis/Zydis.h>

typedef enum {
  FLOAT_NONE,         // it moves bits, or makes no number of them
  FLOAT_MAKES,        // a NaN from numbers, and carries one on
  FLOAT_CARRIES,      // one from any operand to its result
  FLOAT_PICKS,        // its last operand, if either is one
  FLOAT_TO_INTEGER,   // converts
  FLOAT_FROM_INTEGER, // converts
  FLOAT_COMPARES,     // into the flags
  FLOAT_X87_MAKES,
  FLOAT_X87_TO_INTEGER,
  FLOAT_READS_CONTROL, // stores MXCSR alone
  FLOAT_NEEDS_CONTROL, // loads MXCSR, or stores it with the rest of the state
} FloatKind;

typedef struct {
  const char *prefix; // of the mnemonic, after any v
  FloatKind kind;
  const char *text; // as in a Calculation
  uint8_t order[3]; // of the sources in that text; all zero if they come in order
} FloatRow;

extern const FloatRow float_rows[];
uint8_t float_row_of(ZydisMnemonic mnemonic); // the first row is FLOAT_NONE
