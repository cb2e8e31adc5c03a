/* What the driver and the feeder both need to start a command, time it and clean up after it. */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static _Noreturn void die(const char *what) {
  perror(what);
  _exit(1);
}

static long now_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static char *receive(size_t length) {
  char *bytes = calloc(length + 1, 1);
  if (!bytes || fread(bytes, 1, length, stdin) != length) die("request");
  return bytes;
}

/* Removes what this user owns in a folder, except the entry `kept`, and closes the folder. */
static void forget(int folder, const char *kept) {
  DIR *entries = fdopendir(folder);
  if (!entries) return;
  for (struct dirent *entry; (entry = readdir(entries));) {
    struct stat status;
    const char *name = entry->d_name;
    if (!strcmp(name, ".") || !strcmp(name, "..") || !strcmp(name, kept)) continue;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) || status.st_uid != getuid()) continue;
    if (S_ISDIR(status.st_mode)) {
      fchmodat(folder, name, 0700, 0);
      forget(openat(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW), "");
    }
    unlinkat(folder, name, S_ISDIR(status.st_mode) ? AT_REMOVEDIR : 0);
  }
  closedir(entries);
}

static _Noreturn void become(const char *script, int input, int out, int err) {
  setsid();
  if (dup2(input, 0) < 0 || dup2(out, 1) < 0 || dup2(err, 2) < 0) _exit(127);
  /* When memory runs out, the kernel should take the command and leave the driver to say so. */
  prctl(PR_SET_DUMPABLE, 1);
  int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
  if (score >= 0 && write(score, "1000", 4) < 0) close(score);
  if (chdir("/src") == 0) execl("/bin/sh", "sh", "-c", script, (char *)NULL);
  _exit(127);
}
