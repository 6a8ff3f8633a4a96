#include "runtime/arch/x86_64/emit/streams.h"
#include "runtime/arch/x86_64/emit/batches.h"
#include "runtime/arch/x86_64/emit/bounds.h"

enum { MAX_STREAM_BYTES = 4096 };

typedef struct {
  const Trace *trace;
  Streams *streams;
  unsigned added_at[NO_REG]; // where a register's stride is added
} Finder;

static bool moves_by_constant(const Trace *trace, int32_t root) {
  return root < NO_REG && trace->positions[trace->loop].values[root].root == root;
}

static bool is_unchanged(const Trace *trace, Reg name) {
  for (const Position *position = trace->positions; position < trace->positions + trace->loop; position++)
    if (position->instruction.writes & SLOT(name)) return false;
  return true;
}

// Notes it if all that the round does to the register is to add an unchanged one.
static void find_stride(Finder *finder, Reg name) {
  const Trace *trace = finder->trace;
  unsigned writers = 0;
  for (unsigned i = 0; i < trace->loop; i++)
    if (trace->positions[i].instruction.writes & SLOT(name)) finder->added_at[name] = i, writers++;
  const Instruction *writer = &trace->positions[finder->added_at[name]].instruction;
  Decoded decoded;
  if (writers != 1 || !decode_fully(writer->pc, pc_after(writer), &decoded)) return;
  const ZydisDecodedOperand *added = &decoded.operands[1];
  if (decoded.facts.mnemonic != ZYDIS_MNEMONIC_ADD || added->type != ZYDIS_OPERAND_TYPE_REGISTER || added->size != 64)
    return;
  Reg stride = (Reg)slot_of(added->reg.value);
  if (is_unchanged(trace, stride)) finder->streams->strides[name] = stride;
}

// Restates one register of the access at `index`. A stream has constant steps or one stride, and never both.
static bool follow_register(const Finder *finder, unsigned index, uint8_t *name, int32_t scale, Stream *stream) {
  if (*name == NO_REG) return true;
  if (*name == RIP) return false;
  if (finder->streams->strides[*name] != NO_REG) {
    if (stream->step) return false;
    stream->stride = finder->streams->strides[*name];
    stream->step = scale;
    stream->is_late = index > finder->added_at[*name];
    return true;
  }
  Value value = finder->trace->positions[index].values[*name];
  if (!moves_by_constant(finder->trace, value.root) || value.root == RSP) return false;
  int64_t step = (int64_t)finder->streams->steps[value.root] * scale;
  if ((step && stream->stride != NO_REG) || !fits_int32(stream->step + step)) return false;
  *name = (uint8_t)value.root;
  stream->operand.offset += (int64_t)value.offset * scale;
  stream->step += (int32_t)step;
  return true;
}

static bool moves_evenly(const Finder *finder, unsigned index, Stream *stream) {
  const Instruction *instruction = &finder->trace->positions[index].instruction;
  *stream = (Stream){instruction->operand, instruction->size, .stride = NO_REG};
  return !stream->operand.segment && follow_register(finder, index, &stream->operand.base, 1, stream) &&
         follow_register(finder, index, &stream->operand.index, stream->operand.scale, stream) && stream->step &&
         fits_int32(stream->operand.offset);
}

static bool join(Stream *known, const Stream *stream) {
  int64_t start = smaller(known->operand.offset, stream->operand.offset);
  int64_t end = larger(known->operand.offset + known->size, stream->operand.offset + stream->size);
  if (known->bounds || !same_registers(known->operand, stream->operand) || known->is_late != stream->is_late ||
      end - start > MAX_STREAM_BYTES)
    return false;
  known->operand.offset = start;
  known->size = (uint32_t)(end - start);
  return true;
}

static uint8_t add_stream(Streams *streams, const Stream *stream) {
  unsigned number = stream->bounds ? streams->count : 0;
  while (number < streams->count && !join(&streams->list[number], stream)) number++;
  if (number == streams->count && number < MAX_STREAMS) streams->list[streams->count++] = *stream;
  return (uint8_t)number;
}

// The later accesses that the same test of bounds serves belong to the stream too.
static void add_bounded_stream(const Trace *trace, unsigned index, Streams *streams) {
  Stream stream = {.stride = NO_REG};
  const BoundsCheck *check = bounds_copied_for(trace, index, &stream.operand, &stream.bounds);
  if (!check) return;
  Rm operand = stream.operand;
  stream.has_fixed_base = operand.base < NO_REG && operand.index < NO_REG && is_unchanged(trace, operand.base);
  for (const CheckedAccess *access = check->accesses; access < check->accesses + check->access_count; access++)
    stream.size = (uint32_t)larger(stream.size, access->offset + access->size);
  uint8_t number = add_stream(streams, &stream);
  for (size_t served = 0; served < check->access_count && index < trace->loop; index++) {
    if (trace->positions[index].instruction.pc != check->accesses[served].pc) continue;
    streams->of_position[index] = number;
    served++;
  }
}

void streams_find(const Trace *trace, Streams *streams) {
  Finder finder = {trace, streams, {0}};
  streams->count = 0;
  memset(streams->of_position, NO_STREAM, sizeof streams->of_position);
  for (Reg name = RAX; name < NO_REG; name++) {
    bool is_constant = moves_by_constant(trace, name);
    streams->steps[name] = is_constant ? trace->positions[trace->loop].values[name].offset : 0;
    streams->strides[name] = NO_REG;
    if (!is_constant) find_stride(&finder, name);
  }
  for (unsigned index = 0; index < trace->loop; index++) {
    Stream stream;
    if (!needs_test(&trace->positions[index].instruction) || streams->of_position[index] != NO_STREAM) continue;
    if (moves_evenly(&finder, index, &stream)) streams->of_position[index] = add_stream(streams, &stream);
    else add_bounded_stream(trace, index, streams);
  }
}
