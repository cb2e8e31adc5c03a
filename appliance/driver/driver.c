/*
 * The trusted driver: runs commands inside a sandbox, one at a time, and reports how each ended.
 *
 * Request, on standard input:  "MILLISECONDS OUTPUT_LIMIT SCRIPT_BYTES PATH_BYTES INPUT_BYTES\n", then those bytes.
 *                              The input is written to the path, or is the command's standard input if there is none.
 * Report, on standard output:  "EXIT_CODE SIGNAL STOP MILLISECONDS STDOUT_BYTES STDERR_BYTES\n", then those bytes.
 *
 * The sandbox has no capability to change user, so commands share the driver's. The driver is not dumpable,
 * which closes ptrace and /proc/PID/fd to them: they can kill it, but cannot write its report.
 *
 * With the argument "forget", each command's files are removed when it ends, so that none can inform the next.
 */
#include "commands.h"

#define WATCH_MS 25

struct output {
  int fd;
  char *bytes;
  size_t length;
};

struct pressure {
  long memory_kills, refused_forks;
  int full_disks;
};

/* Copies the request's input to fd. Returns 0 if it could not all be written, having consumed it anyway. */
static int receive_into(int fd, size_t length) {
  static char chunk[1 << 16];
  int whole = fd >= 0;
  while (length > 0) {
    size_t size = length < sizeof chunk ? length : sizeof chunk;
    if (fread(chunk, 1, size, stdin) != size) die("input");
    whole = whole && write(fd, chunk, size) == (ssize_t)size;
    length -= size;
  }
  return whole;
}

/* A counter from the sandbox's control group, wherever version 2 or version 1 keeps it. */
static long counter(const char *v2, const char *v1, const char *key) {
  char text[512] = "\n";
  int fd = open(v2, O_RDONLY);
  if (fd < 0) fd = open(v1, O_RDONLY);
  if (fd < 0) return 0;
  const char *line = read(fd, text + 1, sizeof text - 2) > 0 ? strstr(text, key) : NULL;
  close(fd);
  return line ? atol(line + strlen(key)) : 0;
}

static int is_full(const char *path) {
  struct statvfs disk;
  return statvfs(path, &disk) == 0 && (disk.f_bavail == 0 || (disk.f_files > 0 && disk.f_favail == 0));
}

static struct pressure pressure(void) {
  return (struct pressure){
      counter("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control", "\noom_kill "),
      counter("/sys/fs/cgroup/pids.events", "/sys/fs/cgroup/pids/pids.events", "\nmax "),
      is_full("/src") + is_full("/tmp"),
  };
}

static const char *limit_reached(struct pressure before) {
  struct pressure after = pressure();
  if (after.memory_kills > before.memory_kills) return "memory";
  if (after.refused_forks > before.refused_forks) return "processes";
  return after.full_disks > before.full_disks ? "disk" : NULL;
}

/* Reads what is waiting, up to `room` bytes. Returns how many it read. */
static size_t collect(struct output *output, size_t room) {
  if (output->fd < 0 || room == 0) return 0;
  ssize_t got = read(output->fd, output->bytes + output->length, room);
  if (got == 0) {
    close(output->fd);
    output->fd = -1;
  }
  if (got <= 0) return 0;
  output->length += (size_t)got;
  return (size_t)got;
}

static struct output open_output(size_t capacity, int *write_end) {
  int ends[2];
  char *bytes = mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (bytes == MAP_FAILED || pipe2(ends, O_CLOEXEC) || fcntl(ends[0], F_SETFL, O_NONBLOCK)) die("output");
  *write_end = ends[1];
  return (struct output){ends[0], bytes, 0};
}

static void run(const char *script, int input, long allowed_ms, size_t limit) {
  int out_end, err_end, status = 0, ended = 0;
  size_t room = limit + 1;
  struct output out = open_output(room, &out_end), err = open_output(room, &err_end);
  struct pressure before = pressure();
  const char *stop = NULL;
  long started = now_ms(), watched = started;
  pid_t child = fork();
  if (child < 0) die("fork");
  if (child == 0) become(script, input, out_end, err_end);
  close(out_end);
  close(err_end);

  while (!ended && !stop) {
    struct pollfd pipes[] = {{out.fd, POLLIN, 0}, {err.fd, POLLIN, 0}};
    poll(pipes, 2, out.fd < 0 && err.fd < 0 ? 1 : WATCH_MS);
    room -= collect(&out, room);
    room -= collect(&err, room);
    for (pid_t reaped; !ended && (reaped = waitpid(-1, &status, WNOHANG)) > 0;) ended = reaped == child;
    if (room == 0) stop = "output";
    else if (!ended && now_ms() - started > allowed_ms) stop = "time";
    else if (ended || now_ms() - watched >= WATCH_MS) {
      stop = limit_reached(before);
      watched = now_ms();
    }
  }
  long elapsed = now_ms() - started;

  /* Nothing outlives its command. Orphans are ours to reap, since we are the subreaper. */
  do kill(-1, SIGKILL);
  while (waitpid(-1, NULL, 0) > 0 || errno == EINTR);
  for (size_t got; (got = collect(&out, room)) || (got = collect(&err, room));) room -= got;
  if (room == 0) stop = "output";

  printf("%d %d %s %ld %zu %zu\n", ended && WIFEXITED(status) ? WEXITSTATUS(status) : -1,
         ended && WIFSIGNALED(status) ? WTERMSIG(status) : 0, stop ? stop : "none", elapsed, out.length, err.length);
  for (struct output **each = (struct output *[]){&out, &err, NULL}; *each; each++) {
    fwrite((*each)->bytes, 1, (*each)->length, stdout);
    munmap((*each)->bytes, limit + 1);
    if ((*each)->fd >= 0) close((*each)->fd);
  }
}

int main(int argc, char **argv) {
  int forgetful = argc > 1 && !strcmp(argv[1], "forget");
  const char *home = getenv("HOME");
  char header[128];
  if (prctl(PR_SET_DUMPABLE, 0) || prctl(PR_SET_CHILD_SUBREAPER, 1)) die("prctl");
  umask(022);
  while (fgets(header, sizeof header, stdin)) {
    long allowed_ms;
    size_t limit, script_bytes, path_bytes, input_bytes;
    if (sscanf(header, "%ld %zu %zu %zu %zu", &allowed_ms, &limit, &script_bytes, &path_bytes, &input_bytes) != 5) {
      die("header");
    }
    char *script = receive(script_bytes), *path = receive(path_bytes);
    if (home) mkdir(home, 0755);
    int input = memfd_create("input", MFD_CLOEXEC);
    /* O_EXCL: a build that left its own file at this path must not get to choose the input. */
    int file = *path ? open(path, O_WRONLY | O_CREAT | O_EXCL, 0444) : dup(input);
    int ready = receive_into(file, input_bytes);
    close(file);
    lseek(input, 0, SEEK_SET);
    if (ready) run(script, input, allowed_ms, limit);
    else printf("-1 0 %s 0 0 0\n", file < 0 && !is_full("/tmp") ? "tampering" : "disk");
    close(input);
    if (*path) unlink(path);
    for (const char **each = (const char *[]){"/tmp", "/var/tmp", "/run", "/dev/shm", "/dev/mqueue", NULL};
         forgetful && *each; each++) {
      forget(open(*each, O_RDONLY | O_DIRECTORY), "");
    }
    fflush(stdout);
    free(script);
    free(path);
  }
  return 0;
}
