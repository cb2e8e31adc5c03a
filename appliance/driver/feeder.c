/*
 * The feeder: gives one command input after input, and reports what each did and which probes it reached.
 *
 * Arguments:  SCRIPT INPUT_NAME SLOTS
 * First:      "BYTES\n" and those bytes: an input for a command that has just started, or "-1\n" for none.
 * Request:    "COUNT RESTART MILLISECONDS\n", then COUNT times "BYTES\n" and those bytes. Any other line ends the feeder.
 * Reply:      "BYTES\n", then for each input a `struct report`, its stdout, its stderr and its hits.
 *
 * A command that can take several inputs writes a wait status, as 4 bytes, to DONE_FD after each, and then waits for a
 * byte on GO_FD. Any other command simply ends, and is started again for the next input.
 *
 * The feeder only searches. The command can forge all that is reported, so no verdict rests on it alone.
 */
#include "commands.h"

#include <sched.h>
#include <stdint.h>
#include <sys/signalfd.h>

#define GO_FD 198
#define DONE_FD 199
#define HITS_PATH "/dev/shm/cofferdam-hits"
#define WATCH_MS 20
/* An interpreter's start is not the input's doing. */
#define START_MS 3000
/* For a command that waits, and so uses no processor time. */
#define WALL_MS 15000
#define KEPT_AT_EACH_END (32 << 10)
#define FLOOD_BYTES (64 << 20)

struct report {
  int32_t exit_code, signal, slow, started, stdout_bytes, stderr_bytes, hits, microseconds;
};

static const char *script, *input_name, *warm_up_input;
static long slots, allowed_ms, warm_up_length, usage_units_a_microsecond = 1, used_before;
static uint32_t *hits;
static int input = -1, out, err, go = -1, done = -1, deaths, usage;
static pid_t child;

/* The sandbox's processor time, which a busy machine does not stretch. Without a counter, the clock's. */
static long used_us(void) {
  char text[64] = "";
  const char *digits = pread(usage, text, sizeof text - 1, 0) > 0 ? strpbrk(text, "0123456789") : NULL;
  return digits ? atol(digits) / usage_units_a_microsecond : 1000 * now_ms();
}

static void open_usage(void) {
  if ((usage = open("/sys/fs/cgroup/cpu.stat", O_RDONLY | O_CLOEXEC)) >= 0) return;
  usage = open("/sys/fs/cgroup/cpuacct/cpuacct.usage", O_RDONLY | O_CLOEXEC);
  usage_units_a_microsecond = 1000;
}

static void stop(void) {
  do kill(-1, SIGKILL);
  while (waitpid(-1, NULL, 0) > 0 || errno == EINTR);
  if (child) {
    close(go);
    close(done);
  }
  child = 0;
}

static void start(void) {
  int go_ends[2], done_ends[2];
  if (pipe2(go_ends, O_CLOEXEC) || pipe2(done_ends, O_CLOEXEC) || (child = fork()) < 0) die("start");
  if (child == 0) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    if (dup2(go_ends[0], GO_FD) < 0 || dup2(done_ends[1], DONE_FD) < 0) _exit(127);
    become(script, open("/dev/null", O_RDONLY), out, err);
  }
  close(go_ends[0]);
  close(done_ends[1]);
  go = go_ends[1];
  done = done_ends[0];
}

/* The file stays the same one while a command lives, since the shell may have opened it as standard input. */
static void write_input(const char *bytes, size_t length) {
  int folder = open("/tmp", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (!child) {
    if (input >= 0) close(input);
    unlinkat(folder, input_name, 0);
    input = openat(folder, input_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444);
  }
  forget(folder, input_name);
  if (pwrite(input, bytes, length, 0) != (ssize_t)length || ftruncate(input, (off_t)length)) die("input");
}

static off_t size_of(int fd) { return lseek(fd, 0, SEEK_END); }

/* Returns 0 if the input took too long. Otherwise `status` says how it ended. */
static int await(int *status, long allowed) {
  long began = now_ms();
  for (int listening = done;;) {
    struct pollfd events[] = {{listening, POLLIN, 0}, {deaths, POLLIN, 0}};
    poll(events, 2, WATCH_MS);
    if (events[0].revents) {
      if (read(done, status, sizeof *status) == sizeof *status) return 1;
      listening = -1;
    }
    struct signalfd_siginfo death;
    if (events[1].revents && read(deaths, &death, sizeof death) > 0) {
      for (pid_t reaped; (reaped = waitpid(-1, status, WNOHANG)) > 0;) {
        if (reaped != child) continue;
        stop();
        return 1;
      }
    }
    if (used_us() - used_before > 1000 * allowed || now_ms() - began > WALL_MS) return 0;
    if (size_of(out) + size_of(err) > FLOOD_BYTES) return 0;
  }
}

/* Moves the start and the end of what was written to `kept`. Returns how many bytes that is. */
static int32_t take_output(int fd, char *kept) {
  off_t size = size_of(fd);
  if (size <= 0) return 0;
  ssize_t got = pread(fd, kept, 2 * KEPT_AT_EACH_END, 0);
  if (size > got && pread(fd, kept + KEPT_AT_EACH_END, KEPT_AT_EACH_END, size - KEPT_AT_EACH_END) < 0) die("output");
  if (got < 0 || ftruncate(fd, 0)) die("output");
  return (int32_t)got;
}

/* Returns 0 if the input took too long. */
static int run(const char *bytes, size_t length, int *status) {
  long allowed = allowed_ms + (child ? 0 : START_MS);
  used_before = used_us();
  write_input(bytes, length);
  if (!child) start();
  else if (write(go, "", 1) < 0 && errno != EPIPE) die("go");
  if (await(status, allowed)) return 1;
  stop();
  return 0;
}

/* Loading the program then counts against no input's time. What it reached is reported with the next input. */
static void warm_up(void) {
  int status;
  run(warm_up_input, (size_t)warm_up_length, &status);
  if (ftruncate(out, 0) || ftruncate(err, 0)) die("output");
}

static void try_input(const char *bytes, size_t length, FILE *reply) {
  static char stdout_bytes[2 * KEPT_AT_EACH_END], stderr_bytes[2 * KEPT_AT_EACH_END];
  struct report report = {.exit_code = -1, .started = !child};
  int status = 0;
  if (!child && warm_up_input) warm_up();
  report.slow = !run(bytes, length, &status);
  report.microseconds = (int32_t)(used_us() - used_before);
  if (!report.slow && WIFEXITED(status)) report.exit_code = WEXITSTATUS(status);
  else if (!report.slow) report.signal = WTERMSIG(status);

  report.stdout_bytes = take_output(out, stdout_bytes);
  report.stderr_bytes = take_output(err, stderr_bytes);
  static uint32_t *pairs;
  if (!pairs && !(pairs = calloc(2 * slots + 1, sizeof *pairs))) die("hits");
  for (long slot = 0; slot < slots; slot++) {
    if (!hits[slot]) continue;
    pairs[2 * report.hits] = (uint32_t)slot;
    pairs[2 * report.hits++ + 1] = hits[slot];
    hits[slot] = 0;
  }
  fwrite(&report, sizeof report, 1, reply);
  fwrite(stdout_bytes, 1, report.stdout_bytes, reply);
  fwrite(stderr_bytes, 1, report.stderr_bytes, reply);
  fwrite(pairs, 2 * sizeof *pairs, report.hits, reply);
}

static int open_output(void) {
  int fd = memfd_create("output", MFD_CLOEXEC);
  if (fd < 0 || fcntl(fd, F_SETFL, O_APPEND)) die("output");
  return fd;
}

static void map_hits(void) {
  size_t bytes = (slots + 1) * sizeof *hits;
  unlink(HITS_PATH);
  int fd = open(HITS_PATH, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (fd < 0 || ftruncate(fd, (off_t)bytes)) die("hits");
  if ((hits = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)) == MAP_FAILED) die("hits");
}

static void watch_deaths(void) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGCHLD);
  if (sigprocmask(SIG_BLOCK, &set, NULL) || (deaths = signalfd(-1, &set, SFD_CLOEXEC)) < 0) die("signals");
  signal(SIGPIPE, SIG_IGN);
}

/* The feeder and its command take turns, and waking another processor for each turn takes longer than most inputs. */
static void stay_on_one_processor(void) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
}

int main(int argc, char **argv) {
  if (argc != 4 || prctl(PR_SET_DUMPABLE, 0) || prctl(PR_SET_CHILD_SUBREAPER, 1)) die("feeder");
  script = argv[1];
  input_name = argv[2];
  slots = atol(argv[3]);
  out = open_output();
  err = open_output();
  map_hits();
  open_usage();
  watch_deaths();
  stay_on_one_processor();
  umask(022);

  char header[64];
  int count, restart;
  warm_up_length = fgets(header, sizeof header, stdin) ? atol(header) : -1;
  if (warm_up_length >= 0) warm_up_input = receive((size_t)warm_up_length);
  while (fgets(header, sizeof header, stdin) && sscanf(header, "%d %d %ld", &count, &restart, &allowed_ms) == 3) {
    char *replies;
    size_t size;
    FILE *reply = open_memstream(&replies, &size);
    if (restart) stop();
    while (count-- > 0) {
      size_t length = fgets(header, sizeof header, stdin) ? strtoul(header, NULL, 10) : 0;
      char *bytes = receive(length);
      try_input(bytes, length, reply);
      free(bytes);
    }
    fclose(reply);
    printf("%zu\n", size);
    fwrite(replies, 1, size, stdout);
    fflush(stdout);
    free(replies);
  }
  stop();
  return 0;
}
