#include "mpi/buffers/devices.h"
#include "mpi/buffers/nans.h"
#include "mpi/buffers/ownership.h"
#include "mpi/core/events.h"
#include "mpi/datatypes/signature.h"

enum { X87_BYTES = 10, X87_SLOT = 16 };
enum { COMPACT_SPREAD = 32 }; // looking at a run costs about as much as scanning a few hundred bytes

Buffer call_buffer(const Call *call, Name name) {
  return buffer_of_parameter(call, call->contract, parameter_of(call, name));
}

Buffer buffer_of_bytes(Name name, const void *start, size_t size) {
  return (Buffer){(uintptr_t)start, (int64_t)size, datatype_of(MPI_BYTE), name};
}

unsigned buffer_inspect(const Buffer *buffer, uintptr_t origin, Access access, const Site *site) {
  Range span = buffer_span(buffer);
  bool written = access == ACCESS_WRITE;
  if (span.start == origin && datatype_is_one_run(buffer->type, buffer->count))
    return rs_inspect(span, NULL, written, site);
  Runs runs;
  StridedRun room;
  Range reach = buffer->type->scattered ? span : range_hull(span, (Range){origin, 1});
  bool is_listed = span.size < INT64_MAX && datatype_runs(buffer->type, buffer->count, buffer->address, &runs, &room);
  return is_listed ? rs_inspect(reach, &runs, written, site) : FOUND_SUSPECT;
}

// ---- Valid memory ----

typedef struct {
  const Site *site;
  bool written;
  uintptr_t first_bad;
  DeviceBlock device; // the latest that a run began in
} Probe;

static bool run_is_valid(Range run, void *context) {
  Probe *probe = context;
  DeviceBlock device = probe->device;
  if (rs_devices_are_used && (range_holds(device.range, run.start) || rs_device_block_at(run.start, &device))) {
    probe->device = device;
    probe->first_bad = run.start;
    return rs_device_block_holds(&device, run);
  }
  size_t valid = rs_addressable_prefix(run, probe->written, probe->site);
  probe->first_bad = run.start + valid;
  return valid == run.size;
}

static bool holds(Place place, uintptr_t address) { return address - place.start < place.size; }
static bool is_freed(Place place) { return place.kind == PLACE_FREED || place.kind == PLACE_DEVICE_FREED; }
static bool is_allocated(Place place) {
  return place.kind == PLACE_HEAP || place.kind == PLACE_DEVICE || place.kind == PLACE_PINNED ||
         place.kind == PLACE_MANAGED;
}

// Bytes that lie apart can step over a red zone, into a block that is valid but is another one.
static bool stays_in_block(Probe *probe, uintptr_t origin, Range span) {
  Place block = rs_place_of(origin, probe->site);
  if (!is_allocated(block) || !holds(block, origin)) return true;
  // A displacement that leads exactly to the start of another block was computed as the distance between the two.
  if (!holds(block, span.start) && rs_place_of(span.start, probe->site).start == span.start) return true;
  probe->first_bad = holds(block, span.start) ? span.start + span.size - 1 : span.start;
  return holds(block, probe->first_bad);
}

static Fault fault_of_bad_buffer(const Buffer *buffer, Place home, Place bad) {
  if (bad.address < NULL_REACH) return FAULT_NULL_BUFFER;
  if (is_freed(home) && holds(home, home.address)) return FAULT_BUFFER_FREED;
  if (home.kind == PLACE_DEAD_STACK) return FAULT_BUFFER_OUT_OF_SCOPE;
  if (!is_allocated(home) || !holds(home, home.address)) return FAULT_BUFFER_INVALID;
  if (home.size == (uint64_t)buffer->count && buffer->type->size > 1) return FAULT_BUFFER_LACKS_SIZEOF;
  return datatype_is_one_run(buffer->type, buffer->count) && home.address == buffer->address ? FAULT_BUFFER_TOO_SMALL
                                                                                             : FAULT_BUFFER_OVERSTEPPED;
}

static void report_bad_memory(Call *call, const Buffer *buffer, uintptr_t origin, const Probe *probe) {
  Description contents = datatype_describe(buffer->type, buffer->count);
  Place home = rs_place_of(origin, &call->site), bad = rs_place_of(probe->first_bad, &call->site);
  Range span = datatype_span(buffer->type, buffer->count, buffer->address);
  Finding finding = {.fault = fault_of_bad_buffer(buffer, home, bad),
                     .numbers = {buffer_bytes(buffer), (int64_t)home.size, (int64_t)(span.start - home.start),
                                 (int64_t)(span.start + span.size - home.start)},
                     .texts = {[1] = argument_names[buffer->name],
                               contents.text,
                               probe->written ? "may write" : "reads",
                               probe->written ? "to" : "from",
                               probe->written ? "receive" : "send"}};
  bool about_home = finding.fault != FAULT_BUFFER_INVALID && finding.fault != FAULT_NULL_BUFFER;
  rs_locate(&finding, about_home ? origin : probe->first_bad, &call->site);
  rs_expect_overrun(finding.place.address);

  // The library would crash on what is not mapped, or wreck its own frames, and that would be a second finding.
  Place last = rs_place_of(span.start + span.size - 1, &call->site);
  bool survivable = (probe->device.range.size || bad.kind == PLACE_HEAP || bad.kind == PLACE_FREED ||
                     (bad.kind == PLACE_DEAD_STACK && !probe->written)) &&
                    (last.kind != PLACE_UNMAPPED || buffer->type->scattered || probe->device.range.size);
  if (survivable) call_raise(call, &finding);
  else if (finding.fault == FAULT_NULL_BUFFER) call_raise_recoverable(call, &finding);
  else call_raise_fatal(call, &finding);
}

static bool lies_in_valid_memory(Probe *probe, const Buffer *buffer, uintptr_t origin) {
  Range span = datatype_span(buffer->type, buffer->count, buffer->address);
  bool one_run = datatype_is_one_run(buffer->type, buffer->count);
  COUNT(SLOW_BUFFER_CHECKS);
  if (one_run || span.size / COMPACT_SPREAD <= (size_t)buffer_bytes(buffer)) {
    if (run_is_valid(span, probe)) return origin == buffer->address || stays_in_block(probe, origin, span);
    if (one_run) return false;
  }
  return datatype_each_run(buffer->type, buffer->count, buffer->address, run_is_valid, probe) &&
         (buffer->type->scattered || stays_in_block(probe, origin, span));
}

__attribute__((noinline)) static bool check_suspect(Call *call, const Buffer *part, uintptr_t origin, Access access) {
  Probe probe = {.site = &call->site, .written = access == ACCESS_WRITE};
  if (lies_in_valid_memory(&probe, part, part->type->scattered ? part->address : origin))
    return devices_check_support(call, part, &probe.device);
  report_bad_memory(call, part, origin, &probe);
  return false;
}

__attribute__((noinline)) static bool check_self_overlap(Call *call, const Buffer *part) {
  if (!datatype_overlaps_itself(part->type, part->count)) return true;
  RAISE(call, BUFFER_OVERLAPS_ITSELF,
        .texts = {[1] = argument_names[part->name], datatype_describe(part->type, part->count).text});
  return false;
}

// One scan of the shadow answers for the buffer's validity, its owners and its undefined bits.
__attribute__((noinline)) static bool check_found(Call *call, Buffer *part, uintptr_t origin, Access access,
                                                  unsigned found) {
  part->absent = found & FOUND_SUSPECT ? 0 : (uint8_t)~found;
  if (UNLIKELY(found & FOUND_SUSPECT) && !check_suspect(call, part, origin, access)) return false;
  bool written = access == ACCESS_WRITE;
  if (written && !datatype_is_one_run(part->type, part->count) && !check_self_overlap(call, part)) return false;
  // A persistent request does not touch its buffer until it is started.
  if (call_is(call, TRAIT_PERSISTENT)) part->absent = 0;
  else if (!ownership_check_unowned(call, part, access)) return false;
  return on_buffer_used(call, part, buffer_span(part), written);
}

bool buffer_check_part(Call *call, const Buffer *part, uintptr_t origin, Access access) {
  if (part->count <= 0 || !part->type->size) return true;
  Buffer copy = *part;
  return check_found(call, &copy, origin, access, buffer_inspect(part, origin, access, &call->site));
}

// Nearly every buffer is one run of bytes that no operation owns.
INLINE void check_argument(Call *call, Access access) {
  Buffer *buffer = &call->checked;
  if (buffer->count <= 0 || !buffer->type->size) return;
  Range run = {buffer->address, contiguous_bytes(buffer->type, buffer->count)};
  unsigned found = LIKELY(run.size) ? rs_inspect(run, NULL, access == ACCESS_WRITE, &call->site)
                                    : buffer_inspect(buffer, buffer->address, access, &call->site);
  buffer->absent = (uint8_t)~found;
  bool is_usual = run.size && !(found & ~FOUND_UNDEFINED) && !call_is(call, TRAIT_PERSISTENT);
  if (!(LIKELY(is_usual) ? on_buffer_used(call, buffer, run, access == ACCESS_WRITE)
                         : check_found(call, buffer, buffer->address, access, found)))
    buffer->absent = 0;
}

void buffer_check_read(Call *call) { check_argument(call, ACCESS_READ); }
void buffer_check_written(Call *call) { check_argument(call, ACCESS_WRITE); }

bool buffer_check(Call *call, const Buffer *buffer, Access access) {
  return buffer_check_part(call, buffer, buffer->address, access);
}

bool buffers_overlap(const Buffer *a, const Buffer *b) {
  return datatypes_overlap(a->type, a->count, a->address, b->type, b->count, b->address);
}

bool buffers_check_disjoint(Call *call, const Buffer *read, const Buffer *written) {
  if (!buffers_overlap(read, written)) return true;
  Finding finding = {
      .fault = FAULT_BUFFERS_OVERLAP,
      .flags = errors_are_fatal(call->scope) || read->address != written->address ? 0 : FINDING_AS_WARNING,
      .numbers = {buffer_bytes(read), buffer_bytes(written), (int64_t)(written->address - read->address)},
      .texts = {[1] = argument_names[read->name], argument_names[written->name]}};
  rs_locate(&finding, written->address, &call->site);
  call_raise(call, &finding);
  return false;
}

// ---- Operands of a reduction ----

typedef struct {
  const Site *site;
  uintptr_t first_undefined;
} OperandScan;

static bool elements_are_defined(uintptr_t address, const Datatype *basic, int64_t count, void *context) {
  OperandScan *scan = context;
  uintptr_t end = address + (uintptr_t)(count * basic->size);
  for (uintptr_t at = address; at < end;) {
    at += rs_defined_input_prefix((Range){at, end - at}, scan->site);
    size_t into_slot = (at - address) % X87_SLOT;
    if (at < end && (!basic->is_x87 || into_slot < X87_BYTES)) {
      scan->first_undefined = at;
      return false;
    }
    at += X87_SLOT - into_slot;
  }
  return true;
}

bool buffer_check_defined(Call *call, const Buffer *buffer) {
  if (UNLIKELY(rs_nans_exist)) buffer_nans_reach(buffer, SINK_REDUCTION, call);
  OperandScan scan = {&call->site, 0};
  uint8_t bits;
  if (buffer_lacks(buffer, FOUND_UNDEFINED) ||
      datatype_each_element(buffer->type, buffer->count, buffer->address, elements_are_defined, &scan))
    return true;
  uintptr_t undefined = scan.first_undefined;
  Finding finding = {.fault = FAULT_UNDEFINED_OPERAND,
                     .numbers = {(int64_t)(undefined - buffer->address)},
                     .texts = {[1] = argument_names[buffer->name]}};
  rs_relate_origin(&finding, rs_read_undefined((Range){undefined, 1}, &bits, &call->site));
  call_raise(call, &finding);
  return false;
}
