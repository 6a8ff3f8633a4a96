// The requests in io_uring's submission queues. Each is checked as a system call of its own when it is submitted, and
// what it will read counts as written from then on. The structures are those of <linux/io_uring.h>, which older
// systems lack.
#include "runtime/process/effects/effects.h"
#include <limits.h>
#include <linux/stat.h>
#include <sys/socket.h>

enum { SETUP_SQPOLL = 1 << 1, SETUP_SQE128 = 1 << 10, SETUP_NO_MMAP = 1 << 14, SETUP_NO_SQARRAY = 1 << 16 };
enum { ENTER_REGISTERED_RING = 1 << 4, OFFSET_SQ_RING = 0, OFFSET_SQES = 0x10000000, MAX_RINGS = 1024 };

typedef struct {
  uint32_t entries, unused, flags, more[7];
  uint32_t head, tail, mask, entries_at, flags_at, dropped, array; // offsets in the queue's mapping
  uint32_t rest[13];
} Parameters;
_Static_assert(sizeof(Parameters) == 120, "struct io_uring_params");

typedef struct {
  uint8_t opcode, flags;
  uint16_t priority;
  int32_t fd;
  uint64_t second_address, address;
  uint32_t length;
} Request;

typedef struct {
  Parameters parameters;
  uintptr_t queue, requests;
} Ring;
static Ring *rings[MAX_RINGS]; // by descriptor
static bool has_polled_rings;

// The arguments are a request's address, its length, its second address, and its length times its `fd`.
// clang-format off
#define OPERATION(number, name, ...) [number] = {"io_uring's " #name, {__VA_ARGS__}, NULL, 0}
#define READS(number, name) OPERATION(number, name, OUT_ARRAY(buffer, char, 2), LONG(length))
#define WRITES(number, name) OPERATION(number, name, IN_ARRAY(buffer, char, 2), LONG(length))
#define PLAIN(number) OPERATION(number, request, UNUSED) // it writes no memory
static const Row operations[] = {
    OPERATION(1, readv, BY(vectors, vectors_out, 2), LONG(count)),
    OPERATION(2, writev, BY(vectors, vectors_in, 2), LONG(count)),
    READS(4, read), READS(22, read), READS(27, recv), WRITES(5, write), WRITES(23, write), WRITES(26, send), WRITES(47, send),
    OPERATION(9, sendmsg, BY(message, message_in, 0)), OPERATION(48, sendmsg, BY(message, message_in, 0)),
    OPERATION(10, recvmsg, BY(message, message_out, 0)),
    OPERATION(13, accept, BY(address, sized_by_pointer, 3), UNUSED, LONG(length)),
    OPERATION(18, openat, TEXT(path)), OPERATION(28, openat2, TEXT(path)),
    OPERATION(21, statx, TEXT(path), UNUSED, OUT(status, struct statx)),
    OPERATION(31, provide_buffers, OUT_ARRAY(buffers, char, 4), UNUSED, UNUSED, LONG(size)),
    PLAIN(0), PLAIN(3), PLAIN(6), PLAIN(7), PLAIN(8), PLAIN(11), PLAIN(12), PLAIN(14), PLAIN(15), PLAIN(16), PLAIN(17),
    PLAIN(19), PLAIN(20), PLAIN(24), PLAIN(25), PLAIN(29), PLAIN(30), PLAIN(32), PLAIN(33), PLAIN(34), PLAIN(35), PLAIN(36),
    PLAIN(37), PLAIN(38), PLAIN(39), PLAIN(40), PLAIN(41), PLAIN(42), PLAIN(45),
};
// clang-format on

static void report_unseen_requests(void) {
  static bool told;
  if (!told) rs_incomplete("the program uses io_uring in a way that hides its requests, so those were not checked");
  told = true;
}

static Ring *ring_of(long descriptor) { return (uint32_t)descriptor < MAX_RINGS ? rings[(uint32_t)descriptor] : NULL; }

// A ring that the kernel polls takes requests without any call. Event loops make one in case, and may never use it.
static void judge_polled_rings(Range going) {
  for (size_t i = 0; has_polled_rings && i < MAX_RINGS; i++) {
    Ring *ring = rings[i];
    uint32_t tail;
    if (!ring || !(ring->parameters.flags & SETUP_SQPOLL) || !ring->queue || !range_holds(going, ring->queue)) continue;
    if (!call_peek(&tail, ring->queue + ring->parameters.tail, sizeof tail) || tail) report_unseen_requests();
    *ring = (Ring){0};
  }
}

static void judge_all_polled_rings(void) { judge_polled_rings((Range){0, SIZE_MAX}); }

void effect_unmapped(SystemCall *call, uintptr_t address) {
  if (call->phase == PHASE_BEFORE) judge_polled_rings((Range){address, (size_t)call->args[1]});
}

void effect_ring_parameters(SystemCall *call, uintptr_t value) {
  call_writes(call, value, sizeof(Parameters), SIZE_MAX);
  if (call->phase != PHASE_AFTER || syscall_failed(call->result)) return;
  const Parameters *parameters = (const Parameters *)value;
  if (call->result >= MAX_RINGS || parameters->flags & SETUP_NO_MMAP) report_unseen_requests();
  if (call->result >= MAX_RINGS) return;
  if (parameters->flags & SETUP_SQPOLL && !__atomic_test_and_set(&has_polled_rings, __ATOMIC_RELAXED))
    rs_at_exit(judge_all_polled_rings);
  const Ring *closed = rings[call->result];
  if (!closed) rings[call->result] = NEW(Ring, 1);
  else if (closed->queue && closed->parameters.flags & SETUP_SQPOLL) report_unseen_requests(); // it is still mapped
  *rings[call->result] = (Ring){*parameters, 0, 0};
}

// A ring is mapped just after it is made. Later its descriptor may be another file's.
void effect_mapped_file(SystemCall *call, uintptr_t descriptor) {
  Ring *ring = call->phase == PHASE_AFTER && !syscall_failed(call->result) ? ring_of((long)descriptor) : NULL;
  if (ring && call->args[5] == OFFSET_SQ_RING && !ring->queue) ring->queue = (uintptr_t)call->result;
  if (ring && call->args[5] == OFFSET_SQES && !ring->requests) ring->requests = (uintptr_t)call->result;
}

static void submit(const SystemCall *call, const Request *request) {
  static const Row unknown = {"io_uring_enter", {OPAQUE(address), UNUSED, OPAQUE(second_address)}, NULL, 0};
  bool known = request->opcode < COUNT_OF(operations) && operations[request->opcode].name;
  const Row *row = known ? &operations[request->opcode] : &unknown;
  long args[6] = {(long)request->address, request->length, (long)request->second_address,
                  (long)request->length * request->fd};
  OfferedLengths offered;
  call_run_row(row, call->number, args, PHASE_BEFORE, 0, &offered, call->site);
  call_run_row(row, call->number, args, PHASE_AFTER, INT_MAX, &offered, call->site);
}

void effect_ring_submitted(SystemCall *call, uintptr_t descriptor) {
  uint32_t count = (uint32_t)call->args[1], head, tail;
  if (call->phase != PHASE_BEFORE || !count) return;
  const Ring *ring = call->args[3] & ENTER_REGISTERED_RING ? NULL : ring_of((long)descriptor);
  const Parameters *layout = ring ? &ring->parameters : NULL;
  if (!ring || !ring->requests || layout->flags & SETUP_SQPOLL || !call_peek(&head, ring->queue + layout->head, 4) ||
      !call_peek(&tail, ring->queue + layout->tail, 4)) {
    report_unseen_requests();
    return;
  }
  for (count = (uint32_t)min_size(count, layout->entries); count && head != tail; count--, head++) {
    uint32_t index = head & (layout->entries - 1);
    Request request;
    if (!(layout->flags & SETUP_NO_SQARRAY) && !call_peek(&index, ring->queue + layout->array + 4UL * index, 4)) return;
    size_t size = layout->flags & SETUP_SQE128 ? 128 : 64;
    if (index < layout->entries && call_peek(&request, ring->requests + index * size, sizeof request))
      submit(call, &request);
  }
}
