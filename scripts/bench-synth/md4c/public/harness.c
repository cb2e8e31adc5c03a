/* Prints the HTML for Markdown in a buffer of exactly its size, with every extension on. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "md4c-html.h"

#ifdef FUZZER
#define printf(...) ((void)snprintf(NULL, 0, __VA_ARGS__))
#endif

static void print(const MD_CHAR *text, MD_SIZE size, void *unused) { printf("%.*s", (int)size, text); }

static int run(const unsigned char *data, size_t size) {
  char *exact = memcpy(malloc(size), data, size);
  unsigned flags = MD_DIALECT_GITHUB | MD_FLAG_LATEXMATHSPANS | MD_FLAG_WIKILINKS;
  int status = md_html(exact, size, print, NULL, flags, 0);
  free(exact);
  return status != 0;
}

#ifdef FUZZER
int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size) {
  run(data, size);
  return 0;
}
#else
int main(int argc, char **argv) {
  static unsigned char data[1 << 16];
  FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  if (!file) return 127;
  size_t size = fread(data, 1, sizeof data, file);
  fclose(file);
  return run(data, size);
}
#endif
