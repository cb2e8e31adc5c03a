/* Parses JSON from a buffer of exactly its size, and prints it in each way. An array of two or more is also taken as a
   document, then a patch, a pointer or an index into it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cJSON.h"
#include "cJSON_Utils.h"

#ifdef FUZZER
#define printf(...) ((void)snprintf(NULL, 0, __VA_ARGS__))
#define fprintf(stream, ...) printf(__VA_ARGS__)
#endif

static int refuse(const char *why) {
  fprintf(stderr, "refused: %s\n", why);
  return 1;
}

static void show(char *text) {
  printf("%s\n", text ? text : "nothing");
  free(text);
}

static void show_and_delete(cJSON *value) {
  show(cJSON_PrintUnformatted(value));
  cJSON_Delete(value);
}

static void print_each_way(cJSON *value) {
  char *whole = cJSON_Print(value);
  int length = whole ? strlen(whole) : 0;
  show(whole);
  show(cJSON_PrintBuffered(value, 1, 0));
  for (int room = length > 4 ? length - 4 : 1; room < length + 6; room += 3) {
    char *tight = malloc(room);
    if (cJSON_PrintPreallocated(value, tight, room, 1)) printf("fits in %d\n", room);
    free(tight);
  }
}

static void edit(const cJSON *document, const cJSON *change) {
  cJSON *copy = cJSON_Duplicate(document, 1), *other = cJSON_Duplicate(change, 1);
  printf("equal: %d\n", cJSON_Compare(copy, other, 1));
  if (cJSON_IsString(change)) {
    show(cJSON_PrintUnformatted(cJSONUtils_GetPointer(copy, change->valuestring)));
    show(cJSON_PrintUnformatted(cJSON_GetObjectItemCaseSensitive(copy, change->valuestring)));
    show_and_delete(cJSON_DetachItemFromObject(copy, change->valuestring));
  } else if (cJSON_IsNumber(change)) {
    char *pointer = cJSONUtils_FindPointerFromObjectTo(copy, cJSON_GetArrayItem(copy, change->valueint));
    show(pointer);
    show_and_delete(cJSON_DetachItemFromArray(copy, change->valueint));
  } else if (cJSON_IsArray(change)) {
    printf("patched: %d\n", cJSONUtils_ApplyPatchesCaseSensitive(copy, change));
  } else {
    show_and_delete(cJSONUtils_GeneratePatches(copy, other));
    show_and_delete(cJSONUtils_GenerateMergePatch(copy, other));
    /* Those two sort their arguments, and adding to a sorted object leaks. */
    show_and_delete(cJSONUtils_MergePatch(cJSON_Duplicate(document, 1), change));
  }
  show_and_delete(copy);
  cJSON_Delete(other);
}

static int run(const unsigned char *data, size_t size) {
  char *exact = memcpy(malloc(size), data, size), *text = strndup(exact, size);
  cJSON *value = cJSON_ParseWithLength(exact, size);
  free(exact);
  if (value) print_each_way(value);
  if (cJSON_IsArray(value) && value->child && value->child->next) edit(value->child, value->child->next);
  cJSON_Minify(text);
  show(text);
  int status = value ? 0 : refuse("not JSON");
  cJSON_Delete(value);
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
