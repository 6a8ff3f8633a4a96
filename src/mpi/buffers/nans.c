#include "mpi/buffers/nans.h"
#include "base/table.h"
#include <string.h>

// ---- Searching ----

typedef struct {
  NanTag (*find)(Range range, size_t element);
  NanTag found;
} Search;

static bool search_elements(uintptr_t address, const Datatype *basic, int64_t count, void *context) {
  Search *search = context;
  BasicClass class = basic->basic_class;
  bool is_untyped = class == CLASS_BYTE || class == CLASS_PACKED || class == CLASS_CHARACTER;
  size_t element = is_untyped ? 0 : (size_t)basic->size / (class == CLASS_COMPLEX ? 2 : 1);
  if (is_untyped || ((class == CLASS_REAL || class == CLASS_COMPLEX) && element >= sizeof(float)))
    search->found = search->find((Range){address, (size_t)(count * basic->size)}, element);
  return !search->found;
}

static NanTag search_buffer(const Buffer *buffer, NanTag (*find)(Range range, size_t element)) {
  Search search = {find, 0};
  if (buffer_bytes(buffer) && !call_current()->reported)
    datatype_each_element(buffer->type, buffer->count, buffer->address, search_elements, &search);
  return search.found;
}

void buffer_nans_reach(const Buffer *buffer, NanSink sink, Call *call) {
  if (rs_nans_unfollowed || !buffer_lacks(buffer, FOUND_UNDEFINED))
    rs_nan_reaches(search_buffer(buffer, rs_nan_in), sink, call_name(call), &call->site);
}

void buffer_nans_reduced(const Buffer *result) {
  if (rs_nans_unfollowed && search_buffer(result, rs_nan_unfollowed_in)) rs_nans_explained();
}

static bool lose_bytes(Range bytes, void *context __attribute__((unused))) {
  rs_nans_lose(bytes);
  return true;
}

void buffer_nans_lose(const Buffer *buffer) {
  if (buffer_bytes(buffer) && !buffer_lacks(buffer, FOUND_UNDEFINED))
    datatype_each_run(buffer->type, buffer->count, buffer->address, lose_bytes, NULL);
}

// ---- Messages ----

// Copies of one NaN at equal distances. With none, the NaN lies somewhere in the data and has no tag.
typedef struct {
  int64_t last_byte, stride, copies;
  PortableNan nan;
} NanRun;

typedef struct {
  NanRun *runs;
  size_t count;
  NanTag tag;     // of the last run
  int64_t offset; // in the data, of the bytes that are visited
} Packer;

static void end_run(Packer *packer) {
  NanRun *last = &packer->runs[packer->count - 1];
  rs_nan_export(packer->tag, (size_t)last->copies, &last->nan);
}

static void begin_run(Packer *packer, NanTag tag, NanRun run) {
  if (packer->runs) end_run(packer);
  packer->runs = with_room(packer->runs, packer->count, sizeof run);
  packer->runs[packer->count++] = run;
  packer->tag = tag;
}

static bool pack_bytes(Range bytes, void *context) {
  Packer *packer = context;
  Range rest = bytes;
  for (NanTag tag; (tag = rs_nan_next_followed(&rest));) {
    int64_t last_byte = packer->offset + (int64_t)(rest.start - bytes.start) - 1;
    NanRun *run = packer->runs && tag == packer->tag ? &packer->runs[packer->count - 1] : NULL;
    if (run && run->copies == 1) run->stride = last_byte - run->last_byte;
    if (run && last_byte == run->last_byte + run->copies * run->stride) run->copies++;
    else begin_run(packer, tag, (NanRun){last_byte, .copies = 1});
  }
  packer->offset += (int64_t)bytes.size;
  return true;
}

Range buffer_nans_pack(const Buffer *buffer) {
  Packer packer = {0};
  if (buffer_bytes(buffer) && !buffer_lacks(buffer, FOUND_UNDEFINED))
    datatype_each_run(buffer->type, buffer->count, buffer->address, pack_bytes, &packer);
  NanTag unfollowed = rs_nans_unfollowed ? search_buffer(buffer, rs_nan_unfollowed_in) : 0;
  if (unfollowed) begin_run(&packer, unfollowed, (NanRun){0});
  if (packer.runs) end_run(&packer);
  return range_at(packer.runs, packer.count * sizeof(NanRun));
}

typedef struct {
  Range rest; // of the packed runs
  NanRun run;
  NanTag tag;
  int64_t offset, limit;
} Unpacker;

static bool have_copy(Unpacker *unpacker) {
  while (!unpacker->run.copies && unpacker->rest.size) {
    memcpy(&unpacker->run, (const void *)unpacker->rest.start, sizeof(NanRun));
    unpacker->rest = (Range){unpacker->rest.start + sizeof(NanRun), unpacker->rest.size - sizeof(NanRun)};
    unpacker->tag = rs_nan_import(&unpacker->run.nan, (size_t)unpacker->run.copies);
  }
  return unpacker->run.copies;
}

static bool unpack_bytes(Range bytes, void *context) {
  Unpacker *unpacker = context;
  NanRun *run = &unpacker->run;
  int64_t end = smaller(unpacker->offset + (int64_t)bytes.size, unpacker->limit);
  for (; have_copy(unpacker) && run->last_byte < end; run->copies--, run->last_byte += run->stride)
    if (run->last_byte >= unpacker->offset)
      rs_nan_put_tag(bytes.start + (uintptr_t)(run->last_byte - unpacker->offset), unpacker->tag);
  unpacker->offset = end;
  return end < unpacker->limit && run->copies;
}

void buffer_nans_unpack(const Buffer *buffer, int64_t first, int64_t bytes, Range packed) {
  datatype_each_run(buffer->type, buffer->count, buffer->address, unpack_bytes,
                    &(Unpacker){.rest = packed, .offset = first, .limit = first + bytes});
}
