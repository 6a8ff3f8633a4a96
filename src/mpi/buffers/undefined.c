#include "mpi/buffers/undefined.h"
#include "mpi/buffers/nans.h"
#include "mpi/core/events.h"
#include <string.h>

// The packed form is a list of segments in the order of the data. Each is followed by its origin, unless that is the
// previous segment's, and then by one byte of undefined bits for each of its bytes, unless it is wholly undefined.
// Ahead of them may come one whose offset is NANS_FOLLOW, with the NaNs of the data in its `size` bytes.
enum { NANS_FOLLOW = -1 };
typedef struct {
  int64_t offset, size; // in the data
  bool has_origin, has_bits;
} Segment;

enum { PIECE_BYTES = 1024 }; // a piece has one origin, that of its first undefined byte

typedef struct {
  const Site *site;
  Undefined packed;
  size_t room;
  int64_t offset; // of the current run
  Segment last;
  size_t last_at;
  OriginId origin;
} Packer;

static void put(Packer *packer, const void *bytes, size_t size) {
  Undefined *packed = &packer->packed;
  if (packed->size + size > packer->room) {
    packer->room = 2 * (packed->size + size);
    packed->bytes = rs_private_resize(packed->bytes, packer->room);
  }
  memcpy((char *)packed->bytes + packed->size, bytes, size);
  packed->size += size;
}

static bool wholly_undefined(const uint8_t *bits, size_t size) {
  return bits[0] == 0xff && !memcmp(bits, bits + 1, size - 1);
}

static void pack_piece(Packer *packer, Range piece, int64_t offset) {
  uint8_t bits[PIECE_BYTES];
  OriginId origin = rs_read_undefined(piece, bits, packer->site);
  while (piece.size > 1 && !bits[piece.size - 1]) piece.size--;
  Segment segment = {offset, (int64_t)piece.size, !packer->last.size || origin != packer->origin,
                     !wholly_undefined(bits, piece.size)};
  Segment *last = &packer->last;
  if (!segment.has_origin && !segment.has_bits && !last->has_bits && last->offset + last->size == offset) {
    last->size += segment.size;
    memcpy((char *)packer->packed.bytes + packer->last_at, last, sizeof *last);
    return;
  }
  *last = segment;
  packer->last_at = packer->packed.size;
  packer->origin = origin;
  put(packer, &segment, sizeof segment);
  if (segment.has_origin) {
    PortableOrigin portable;
    rs_origin_export(origin, &portable);
    put(packer, &portable, sizeof portable);
  }
  if (segment.has_bits) put(packer, bits, piece.size);
}

static bool pack_run(Range run, void *context) {
  Packer *packer = context;
  for (size_t done = rs_defined_prefix(run); done < run.size;) {
    Range piece = {run.start + done, (size_t)smaller((int64_t)(run.size - done), PIECE_BYTES)};
    pack_piece(packer, piece, packer->offset + (int64_t)done);
    done += piece.size;
    done += rs_defined_prefix((Range){run.start + done, run.size - done});
  }
  packer->offset += (int64_t)run.size;
  return true;
}

INLINE bool is_defined(const Buffer *buffer, const Site *site) {
  return !buffer_bytes(buffer) || rs_settings()->level == LEVEL_CALLS ||
         !(buffer_inspect(buffer, buffer->address, ACCESS_READ, site) & (FOUND_UNDEFINED | FOUND_SUSPECT));
}

static void pack_nans(Packer *packer, const Buffer *buffer) {
  Range nans = buffer_nans_pack(buffer);
  if (!nans.size) return;
  put(packer, &(Segment){NANS_FOLLOW, .size = (int64_t)nans.size}, sizeof(Segment));
  put(packer, (const void *)nans.start, nans.size);
  rs_private_free((void *)nans.start);
}

__attribute__((noinline)) static Undefined pack(const Buffer *buffer, const Site *site) {
  bool defined = is_defined(buffer, site);
  Packer packer = {.site = site};
  if (rs_nans_exist) pack_nans(&packer, buffer);
  if (defined) return packer.packed;
  COUNT(UNDEFINED_MESSAGES);
  datatype_each_run(buffer->type, buffer->count, buffer->address, pack_run, &packer);
  return packer.packed;
}

inline Undefined undefined_pack(const Buffer *buffer, const Site *site) {
  return LIKELY(buffer_lacks(buffer, FOUND_UNDEFINED) && !rs_nans_unfollowed) ? (Undefined){0} : pack(buffer, site);
}

typedef struct {
  const uint8_t *next, *end;
  int64_t offset, limit; // of the current run, and of all that arrived
  Segment segment;       // what is left of the current one
  const uint8_t *bits;
  OriginId origin;
} Unpacker;

static bool have_segment(Unpacker *unpacker) {
  Segment *segment = &unpacker->segment;
  if (segment->size || unpacker->next == unpacker->end) return segment->size != 0;
  memcpy(segment, unpacker->next, sizeof *segment);
  unpacker->next += sizeof *segment;
  if (segment->has_origin) {
    PortableOrigin portable;
    memcpy(&portable, unpacker->next, sizeof portable);
    unpacker->next += sizeof portable;
    unpacker->origin = rs_origin_import(&portable);
  }
  unpacker->bits = segment->has_bits ? unpacker->next : NULL;
  if (segment->has_bits) unpacker->next += segment->size;
  return true;
}

static bool unpack_run(Range run, void *context) {
  Unpacker *unpacker = context;
  Segment *segment = &unpacker->segment;
  int64_t end = smaller(unpacker->offset + (int64_t)run.size, unpacker->limit);
  rs_mark_defined((Range){run.start, (size_t)(end - unpacker->offset)});
  while (have_segment(unpacker) && segment->offset < end) {
    int64_t size = smaller(segment->size, end - segment->offset);
    Range piece = {run.start + (uintptr_t)(segment->offset - unpacker->offset), (size_t)size};
    rs_write_undefined(piece, unpacker->bits, unpacker->origin);
    segment->offset += size;
    segment->size -= size;
    if (unpacker->bits) unpacker->bits += size;
  }
  unpacker->offset = end;
  return end < unpacker->limit;
}

static Range take_nans(Unpacker *unpacker) {
  Segment first = {0};
  if (unpacker->next != unpacker->end) memcpy(&first, unpacker->next, sizeof first);
  if (first.offset != NANS_FOLLOW) return (Range){0};
  Range nans = range_at(unpacker->next + sizeof first, (size_t)first.size);
  unpacker->next += sizeof first + nans.size;
  return nans;
}

__attribute__((noinline)) static void unpack(const Buffer *buffer, int64_t bytes, Undefined undefined) {
  bool is_worth_a_look = bytes >= buffer_bytes(buffer) && !datatype_is_one_run(buffer->type, buffer->count);
  if (!undefined.size && is_worth_a_look && is_defined(buffer, &call_current()->site)) return;
  if (rs_settings()->level == LEVEL_CALLS) return;
  Unpacker unpacker = {
      .next = undefined.bytes, .end = (const uint8_t *)undefined.bytes + undefined.size, .limit = bytes};
  Range nans = take_nans(&unpacker);
  datatype_each_run(buffer->type, buffer->count, buffer->address, unpack_run, &unpacker);
  if (nans.size) buffer_nans_unpack(buffer, 0, bytes, nans);
}

inline void buffer_received(const Buffer *buffer, int64_t bytes, Undefined undefined) {
  if (bytes <= 0) return;
  on_buffer_received(buffer, bytes);
  if (undefined.size || !buffer_lacks(buffer, FOUND_UNDEFINED)) unpack(buffer, bytes, undefined);
}

static bool define_run(Range run, void *context) {
  (void)context;
  rs_mark_defined(run);
  return true;
}

void buffer_excuse_undefined(const Buffer *buffer) {
  if (rs_settings()->level == LEVEL_FULL)
    datatype_each_run(buffer->type, buffer->count, buffer->address, define_run, NULL);
}
