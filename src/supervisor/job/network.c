#include "supervisor/job/network.h"
#include "supervisor/base/memory.h"
#include "supervisor/base/system.h"
#include "supervisor/job/heartbeat.h"
#include <errno.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { LISTEN_MS = 20000, CONNECT_MS = 4000, LEAVE_MS = 3000, KEEPALIVE_PROBES = 5, CHUNK = 1 << 16 };

// A node that is lost closes nothing, so silence must end the connection as it ends a wait in a shared directory.
static void tune(int connection) {
  int seconds = SILENCE_LIMIT_MS / 1000 / (KEEPALIVE_PROBES + 1);
  const int settings[][3] = {{SOL_SOCKET, SO_KEEPALIVE, true},
                             {IPPROTO_TCP, TCP_KEEPIDLE, seconds},
                             {IPPROTO_TCP, TCP_KEEPINTVL, seconds},
                             {IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES},
                             {IPPROTO_TCP, TCP_NODELAY, true}};
  for (size_t i = 0; i < COUNT_OF(settings); i++)
    setsockopt(connection, settings[i][0], settings[i][1], &settings[i][2], sizeof(int));
}

static int socket_new(void) { return socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); }

typedef enum { PIECE_AWAITED, PIECE_TAKEN, PIECE_LOST } Piece;

static bool is_lost(ssize_t received) { return !received || (received < 0 && errno != EAGAIN && errno != EINTR); }

// All of it, or nothing.
static Piece take_piece(int connection, void *piece, size_t size) {
  ssize_t received = recv(connection, piece, size, MSG_PEEK | MSG_DONTWAIT);
  if (received == (ssize_t)size) return recv(connection, piece, size, 0) == received ? PIECE_TAKEN : PIECE_LOST;
  return is_lost(received) ? PIECE_LOST : PIECE_AWAITED;
}

bool network_send(int connection, const void *bytes, size_t size) {
  for (ssize_t sent; size; bytes = (const char *)bytes + sent, size -= sent)
    if ((sent = send(connection, bytes, size, MSG_NOSIGNAL)) < 0) return false;
  return true;
}

// ---- Listening ----

// Which of them other nodes can reach is not known, so they try all.
static void list_hosts(CollectorAddress *own) {
  struct ifaddrs *interfaces = NULL;
  getifaddrs(&interfaces);
  for (const struct ifaddrs *each = interfaces; each && own->host_count < COLLECTOR_HOSTS; each = each->ifa_next)
    if (each->ifa_addr && each->ifa_addr->sa_family == AF_INET &&
        (each->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) == IFF_RUNNING)
      own->hosts[own->host_count++] = ((const struct sockaddr_in *)each->ifa_addr)->sin_addr.s_addr;
  freeifaddrs(interfaces);
}

static void start_listening(Network *network) {
  struct sockaddr_in address = {0};
  int listener = socket_new();
  if (listen(listener, SOMAXCONN) || // on a port that the kernel picks
      getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address})) {
    close(listener);
    return;
  }
  allow_most_files(); // one for each node
  network->listener = listener;
  network->close_at_ms = steady_ms() + LISTEN_MS;
  network->own.port = address.sin_port;
  for (size_t i = 0; i < COUNT_OF(network->own.secret); i++) network->own.secret[i] = random_number();
  list_hosts(&network->own);
}

static void stop_listening(Network *network) {
  while (network->stranger_count) close(network->strangers[--network->stranger_count]);
  close(network->listener);
  network->listener = -1;
}

int network_accept(Network *network) {
  const CollectorAddress *own = &network->own;
  if (network->listener < 0) return -1;
  for (int connection; (connection = accept4(network->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0;) {
    tune(connection);
    network_send(connection, &own->id, sizeof own->id);
    APPEND(network->strangers, network->stranger_count, connection);
  }
  for (size_t i = network->stranger_count; i--;) {
    uint64_t secret[COUNT_OF(own->secret)];
    int connection = network->strangers[i];
    Piece piece = take_piece(connection, secret, sizeof secret);
    if (piece == PIECE_AWAITED) continue;
    network->strangers[i] = network->strangers[--network->stranger_count];
    if (piece == PIECE_TAKEN && !memcmp(secret, own->secret, sizeof secret)) return connection;
    close(connection);
  }
  if (steady_ms() > network->close_at_ms) stop_listening(network);
  return -1;
}

size_t network_receive(int connection, char **bytes, size_t size, bool *has_ended) {
  size_t more = 0;
  for (ssize_t received;; more += received) {
    *bytes = xrealloc(*bytes, size + more + CHUNK);
    received = recv(connection, *bytes + size + more, CHUNK, MSG_DONTWAIT);
    *has_ended = is_lost(received);
    if (received <= 0) return more;
  }
}

// ---- Connecting ----

// Closes the connection if it has failed, or leads to something else.
static bool is_greeted(struct pollfd *attempt, uint64_t wanted) {
  uint64_t id;
  Piece piece = attempt->revents ? take_piece(attempt->fd, &id, sizeof id) : PIECE_AWAITED;
  if (piece == PIECE_AWAITED || (piece == PIECE_TAKEN && id == wanted)) return piece == PIECE_TAKEN;
  close(attempt->fd);
  attempt->fd = -1;
  return false;
}

// A listener with just our own addresses is on this host, where no firewall stands before the loopback address.
static CollectorAddress prefer_loopback(CollectorAddress to) {
  CollectorAddress own = {0};
  list_hosts(&own);
  if (memcmp(own.hosts, to.hosts, sizeof own.hosts) != 0) return to;
  to.host_count = 1;
  to.hosts[0] = htonl(INADDR_LOOPBACK);
  return to;
}

static int connect_to(const CollectorAddress *to) {
  struct pollfd attempts[COLLECTOR_HOSTS];
  size_t count = 0, open = 0;
  for (; to->port && count < to->host_count && count < COLLECTOR_HOSTS; count++) {
    struct sockaddr_in address = {AF_INET, to->port, .sin_addr = {to->hosts[count]}};
    attempts[count] = (struct pollfd){socket_new(), POLLIN, 0};
    open += !connect(attempts[count].fd, (struct sockaddr *)&address, sizeof address) || errno == EINPROGRESS;
  }
  int connection = -1;
  for (int64_t limit = steady_ms() + CONNECT_MS, left; open && connection < 0 && (left = limit - steady_ms()) > 0;) {
    if (poll(attempts, count, (int)left) <= 0) continue;
    open = 0;
    for (size_t i = 0; i < count && connection < 0; i++)
      if (is_greeted(&attempts[i], to->id)) connection = attempts[i].fd;
      else open += attempts[i].fd >= 0;
  }
  for (size_t i = 0; i < count; i++)
    if (attempts[i].fd != connection) close(attempts[i].fd);
  if (connection < 0) return -1;
  fcntl(connection, F_SETFL, 0);
  tune(connection);
  network_send(connection, to->secret, sizeof to->secret);
  return connection;
}

// ---- Either ----

Network network_new(void) { return (Network){.own.id = random_number() | 1, .uplink = -1, .listener = -1}; }

void network_take_step(Network *network, const CollectorRecord *step, bool may_connect) {
  if (network->was_tried) return;
  network->was_tried = true;
  if (step->step == COLLECTOR_LISTEN) {
    start_listening(network);
  } else if (may_connect) {
    CollectorAddress to = prefer_loopback(step->to);
    network->uplink = connect_to(&to);
  }
}

JobState network_state(int connection, JobState last) {
  Piece piece;
  for (JobState next; (piece = take_piece(connection, &next, sizeof next)) == PIECE_TAKEN;) last = next;
  if (piece == PIECE_LOST && last.phase < JOB_REPORTED) last.phase = JOB_ORPHANED;
  return last;
}

void network_leave(int connection) {
  shutdown(connection, SHUT_WR);
  for (int64_t limit = steady_ms() + LEAVE_MS, left; (left = limit - steady_ms()) > 0;) {
    JobState unread;
    poll(&(struct pollfd){connection, POLLIN, 0}, 1, (int)left);
    if (is_lost(recv(connection, &unread, sizeof unread, MSG_DONTWAIT))) break;
  }
  close(connection);
}
