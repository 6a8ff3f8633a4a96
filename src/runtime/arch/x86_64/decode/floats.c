#include "runtime/arch/x86_64/decode/floats.h"
#include "runtime/base/base.h"

// clang-format off
#define FUSED(name, text) \
  {name "132", FLOAT_MAKES, text, {0, 2, 1}}, {name "213", FLOAT_MAKES, text, {1, 0, 2}}, \
  {name "231", FLOAT_MAKES, text, {1, 2, 0}}
#define X87(name, text) {"f" name, FLOAT_X87_MAKES, text}, {"fi" name, FLOAT_X87_MAKES, text}

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
// The first row that fits counts. The x87 overwrites an operand, so its texts say what the operands must have been.
const FloatRow float_rows[] = {
  {"", FLOAT_NONE},
  {"addsub", FLOAT_MAKES, "# +/- #"}, {"add", FLOAT_MAKES, "# + #"}, {"sub", FLOAT_MAKES, "# - #"},
  {"mul", FLOAT_MAKES, "# * #"}, {"div", FLOAT_MAKES, "# / #"}, {"sqrt", FLOAT_MAKES, "sqrt(#)"},
  {"rsqrt", FLOAT_MAKES, "1 / sqrt(#)"}, {"hadd", FLOAT_MAKES, "# + #"}, {"hsub", FLOAT_MAKES, "# - #"},
  {"dp", FLOAT_MAKES, "a dot product with inf"},
  FUSED("fmadd", "# * # + #"), FUSED("fmsub", "# * # - #"), FUSED("fnmadd", "-(# * #) + #"),
  FUSED("fnmsub", "-(# * #) - #"), FUSED("fmaddsub", "# * # +/- #"), FUSED("fmsubadd", "# * # +/- #"),
  {"rcp", FLOAT_CARRIES}, {"round", FLOAT_CARRIES}, {"rndscale", FLOAT_CARRIES}, {"scalef", FLOAT_CARRIES},
  {"getexp", FLOAT_CARRIES}, {"getmant", FLOAT_CARRIES}, {"reduce", FLOAT_CARRIES}, {"range", FLOAT_CARRIES},
  {"cvtps2pd", FLOAT_CARRIES}, {"cvtpd2ps", FLOAT_CARRIES}, {"cvtss2sd", FLOAT_CARRIES}, {"cvtsd2ss", FLOAT_CARRIES},
  {"min", FLOAT_PICKS}, {"max", FLOAT_PICKS},
  {"cvtt", FLOAT_TO_INTEGER}, {"cvtss2", FLOAT_TO_INTEGER}, {"cvtsd2", FLOAT_TO_INTEGER},
  {"cvtps2", FLOAT_TO_INTEGER}, {"cvtpd2", FLOAT_TO_INTEGER}, {"cvt", FLOAT_FROM_INTEGER},
  {"comis", FLOAT_COMPARES}, {"ucomis", FLOAT_COMPARES}, {"fcomi", FLOAT_COMPARES}, {"fucomi", FLOAT_COMPARES},
  X87("add", "inf - inf"), X87("sub", "inf - inf"), X87("mul", "0 * inf"), X87("div", "0 / 0 or inf / inf"),
  {"fsqrt", FLOAT_X87_MAKES, "sqrt of a negative number"}, {"fyl2x", FLOAT_X87_MAKES, "log of a negative number"},
  {"fist", FLOAT_X87_TO_INTEGER},
  {"stmxcsr", FLOAT_READS_CONTROL}, {"ldmxcsr", FLOAT_NEEDS_CONTROL}, {"xsave", FLOAT_NEEDS_CONTROL},
  {"xrstor", FLOAT_NEEDS_CONTROL}, {"fxsave", FLOAT_NEEDS_CONTROL}, {"fxrstor", FLOAT_NEEDS_CONTROL},
};
// clang-format on

// Integer instructions share their prefixes with SSE's. Numbers of half precision are not followed.
static bool has_real_operands(const char *name) {
  const char *suffix = name + strlen(name) - 2;
  if (starts_with(name, "cvt")) return !strchr(name, 'h') && !strchr(name, 'b') && !starts_with(suffix, "pi");
  return (suffix[0] == 'p' || suffix[0] == 's') && (suffix[1] == 's' || suffix[1] == 'd');
}

static uint8_t search(const char *name) {
  for (uint8_t row = 1; row < (uint8_t)COUNT_OF(float_rows); row++)
    if (starts_with(name, float_rows[row].prefix))
      return float_rows[row].kind >= FLOAT_COMPARES || has_real_operands(name) ? row : 0;
  return 0;
}

uint8_t float_row_of(ZydisMnemonic mnemonic) {
  static uint8_t known[ZYDIS_MNEMONIC_MAX_VALUE + 1]; // one more than the row
  if (!known[mnemonic]) {
    const char *name = ZydisMnemonicGetString(mnemonic);
    known[mnemonic] = 1 + search(name + (*name == 'v'));
  }
  return known[mnemonic] - 1;
}
