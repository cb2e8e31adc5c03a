/*
 * The probes of a C or C++ file, and a fork server. It includes no header, since the file may still have to define
 * feature macros; the C library's functions are declared under names of our own.
 */
#ifndef COFFERDAM_PROBE_H
#define COFFERDAM_PROBE_H
#ifdef __clang__
#pragma clang diagnostic ignored "-Weverything"
#endif
#pragma GCC system_header

extern char *cofferdam_getenv(const char *) __asm__("getenv");
extern int cofferdam_unsetenv(const char *) __asm__("unsetenv");
extern int cofferdam_open(const char *, int, ...) __asm__("open");
extern int cofferdam_close(int) __asm__("close");
extern long cofferdam_lseek(int, long, int) __asm__("lseek");
extern void *cofferdam_mmap(void *, unsigned long, int, int, int, long) __asm__("mmap");
extern long cofferdam_read(int, void *, unsigned long) __asm__("read");
extern long cofferdam_write(int, const void *, unsigned long) __asm__("write");
extern int cofferdam_fork(void) __asm__("fork");
extern int cofferdam_waitpid(int, int *, int) __asm__("waitpid");
extern void cofferdam_exit(int) __asm__("_exit");
extern void cofferdam_exit_normally(int) __asm__("exit");
extern int cofferdam_on_exit(void (*)(int, void *), void *) __asm__("on_exit");
extern int cofferdam_fflush(void *) __asm__("fflush");
extern int cofferdam_main(int, char **, char **) __asm__("main") __attribute__((weak));

__attribute__((weak)) unsigned *cofferdam_hits;

__attribute__((unused)) static void cofferdam_hit(int slot) {
  if (cofferdam_hits) cofferdam_hits[slot]++;
}

__attribute__((unused)) static int cofferdam_taken(int slot, int value) {
  if (cofferdam_hits) cofferdam_hits[slot + !value]++;
  return value;
}

/* The descriptors are the feeder's. */
static void cofferdam_report_and_wait(int status) {
  char go;
  if (cofferdam_write(199, &status, 4) != 4 || cofferdam_read(198, &go, 1) != 1) cofferdam_exit(0);
  cofferdam_lseek(0, 0, 0);
}

static int cofferdam_argc, cofferdam_runs;
static char **cofferdam_argv, **cofferdam_envp;

/* Runs as the program exits, and calls `main` again. In the end the child does exit, which frees what it has leaked. */
static void cofferdam_run_again(int status, void *unused) {
  if (++cofferdam_runs == 200) return;
  cofferdam_fflush(0);
  cofferdam_report_and_wait((status & 255) << 8);
  cofferdam_on_exit(cofferdam_run_again, unused);
  cofferdam_exit_normally(cofferdam_main(cofferdam_argc, cofferdam_argv, cofferdam_envp));
}

/* Returns in a child, which goes on to `main`. A child takes one input, or many if `repeats`. */
static void cofferdam_serve(int repeats) {
  int child, status = 0;
  cofferdam_unsetenv("COFFERDAM_LOOP");
  while ((child = cofferdam_fork()) != 0) {
    cofferdam_waitpid(child, &status, 0);
    cofferdam_report_and_wait(status);
  }
  if (repeats && cofferdam_main) cofferdam_on_exit(cofferdam_run_again, 0);
}

__attribute__((constructor)) static void cofferdam_start(int argc, char **argv, char **envp) {
  enum { READ_WRITE = 2, FROM_END = 2, READABLE_WRITABLE = 3, SHARED = 1 };
  const char *loop = cofferdam_getenv("COFFERDAM_LOOP");
  int fd = cofferdam_hits ? -1 : cofferdam_open("/dev/shm/cofferdam-hits", READ_WRITE);
  if (fd < 0) return;
  cofferdam_hits = (unsigned *)cofferdam_mmap(0, cofferdam_lseek(fd, 0, FROM_END), READABLE_WRITABLE, SHARED, fd, 0);
  cofferdam_close(fd);
  cofferdam_argc = argc;
  cofferdam_argv = argv;
  cofferdam_envp = envp;
  if (loop) cofferdam_serve(loop[0] == 'p');
}
#endif
