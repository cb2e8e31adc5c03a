/*
 * The relay: listens on the sandbox's own loopback, and carries each connection over its standard streams to the
 * process that started the sandbox. That is how a package manager reaches our registry with no network.
 *
 * A frame, in either direction, is a connection's number and a length (four bytes each, big-endian), then that many
 * bytes. An empty frame closes the connection. The first frame out is an empty one for number 0: "listening".
 *
 * It runs as a user that runs no command, so no command can kill or trace it.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define MOST_CONNECTIONS 1024

struct connection {
  uint32_t number; /* 0 when the slot is free */
  int closing;
  /* What the client has yet to read. Waiting for it instead would hold up every other connection. */
  char *unsent;
  size_t length, sent;
};

static struct connection connections[MOST_CONNECTIONS];
static struct pollfd watched[MOST_CONNECTIONS + 2];

static _Noreturn void die(const char *what) {
  perror(what);
  _exit(1);
}

static void read_exactly(void *into, size_t length) {
  for (size_t done = 0; done < length;) {
    ssize_t got = read(0, (char *)into + done, length - done);
    if (got <= 0) _exit(0);
    done += (size_t)got;
  }
}

static void send_frame(uint32_t number, const char *bytes, size_t length) {
  uint32_t header[] = {htonl(number), htonl((uint32_t)length)};
  fwrite(header, 1, sizeof header, stdout);
  fwrite(bytes, 1, length, stdout);
  if (fflush(stdout)) _exit(0);
}

static void drop(int slot) {
  send_frame(connections[slot].number, "", 0);
  close(watched[slot].fd);
  free(connections[slot].unsent);
  connections[slot] = (struct connection){0};
  watched[slot] = (struct pollfd){-1, 0, 0};
}

static void flush(int slot) {
  struct connection *each = &connections[slot];
  while (each->sent < each->length) {
    ssize_t put = send(watched[slot].fd, each->unsent + each->sent, each->length - each->sent, MSG_NOSIGNAL);
    if (put < 0 && errno == EAGAIN) {
      watched[slot].events = POLLIN | POLLOUT;
      return;
    }
    if (put < 0) {
      drop(slot);
      return;
    }
    each->sent += (size_t)put;
  }
  each->sent = each->length = 0;
  watched[slot].events = POLLIN;
  if (each->closing) drop(slot);
}

static int slot_of(uint32_t number) {
  for (int slot = 0; slot < MOST_CONNECTIONS; slot++)
    if (connections[slot].number == number) return slot;
  return -1;
}

static void receive_frame(void) {
  uint32_t header[2];
  read_exactly(header, sizeof header);
  size_t length = ntohl(header[1]);
  int slot = slot_of(ntohl(header[0]));
  struct connection gone = {0}, *each = slot < 0 ? &gone : &connections[slot];
  if (!(each->unsent = realloc(each->unsent, each->length + length + 1))) die("memory");
  read_exactly(each->unsent + each->length, length);
  each->length += length;
  each->closing = length == 0;
  if (slot < 0) free(gone.unsent);
  else flush(slot);
}

static void accept_client(int listener) {
  static uint32_t last;
  int on = 1, slot = slot_of(0), client = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
  if (client < 0) return;
  if (slot < 0) {
    close(client);
    return;
  }
  setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  connections[slot].number = ++last;
  watched[slot] = (struct pollfd){client, POLLIN, 0};
}

int main(int argc, char **argv) {
  static char chunk[1 << 16];
  if (argc != 2) die("usage: relay PORT");
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons((uint16_t)atoi(argv[1]))};
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 512)) {
    die("listen");
  }
  for (int slot = 0; slot < MOST_CONNECTIONS; slot++) watched[slot].fd = -1;
  watched[MOST_CONNECTIONS] = (struct pollfd){0, POLLIN, 0};
  watched[MOST_CONNECTIONS + 1] = (struct pollfd){listener, POLLIN, 0};
  send_frame(0, "", 0);

  for (;;) {
    if (poll(watched, MOST_CONNECTIONS + 2, -1) < 0) continue;
    for (int slot = 0; slot < MOST_CONNECTIONS; slot++) {
      if (watched[slot].revents & POLLOUT) flush(slot);
      if (!(watched[slot].revents & ~POLLOUT)) continue;
      ssize_t got = read(watched[slot].fd, chunk, sizeof chunk);
      if (got > 0) send_frame(connections[slot].number, chunk, (size_t)got);
      else if (got == 0 || errno != EAGAIN) drop(slot);
    }
    if (watched[MOST_CONNECTIONS].revents) receive_frame();
    if (watched[MOST_CONNECTIONS + 1].revents) accept_client(listener);
  }
}
