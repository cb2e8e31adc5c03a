/* Loads each document of a YAML stream, and prints it again. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "yaml.h"

#ifdef FUZZER
#define printf(...) ((void)snprintf(NULL, 0, __VA_ARGS__))
#define fprintf(stream, ...) printf(__VA_ARGS__)
#endif

static int refuse(const char *why) {
  fprintf(stderr, "refused: %s\n", why);
  return 1;
}

static int write_output(void *unused, unsigned char *bytes, size_t count) {
  printf("%.*s", (int)count, bytes);
  return 1;
}

static int run(const unsigned char *data, size_t size) {
  unsigned char *exact = memcpy(malloc(size), data, size);
  yaml_parser_t parser;
  yaml_emitter_t emitter;
  yaml_document_t document;
  yaml_parser_initialize(&parser);
  yaml_parser_set_input_string(&parser, exact, size);
  yaml_emitter_initialize(&emitter);
  yaml_emitter_set_output(&emitter, write_output, NULL);
  int status = 0;
  for (int more = 1; more && status == 0;) {
    if (!yaml_parser_load(&parser, &document)) {
      status = refuse(parser.problem ? parser.problem : "not YAML");
      break;
    }
    more = yaml_document_get_root_node(&document) != NULL;
    if (!yaml_emitter_dump(&emitter, &document)) status = refuse("cannot write it");
  }
  yaml_emitter_delete(&emitter);
  yaml_parser_delete(&parser);
  free(exact);
  return status;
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
