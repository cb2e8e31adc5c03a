/* Reads a GIF, prints what it holds, writes it again, and prints a checksum of that. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gif_lib.h"

#ifdef FUZZER
#define printf(...) ((void)snprintf(NULL, 0, __VA_ARGS__))
#define fprintf(stream, ...) printf(__VA_ARGS__)
#endif

static int refuse(const char *why) {
  fprintf(stderr, "refused: %s\n", why);
  return 1;
}

struct input {
  const unsigned char *data;
  size_t left;
};

static int read_input(GifFileType *gif, GifByteType *to, int wanted) {
  struct input *input = gif->UserData;
  /* Stop before the library allocates a huge frame. */
  if ((long)gif->Image.Width * gif->Image.Height > 1 << 17) return 0;
  size_t count = (size_t)wanted < input->left ? (size_t)wanted : input->left;
  memcpy(to, input->data, count);
  input->data += count;
  input->left -= count;
  return (int)count;
}

static unsigned checksum(unsigned sum, const GifByteType *bytes, long count) {
  for (long i = 0; i < count; i++) sum = sum * 31 + bytes[i];
  return sum;
}

static int write_output(GifFileType *gif, const GifByteType *bytes, int count) {
  *(unsigned *)gif->UserData = checksum(*(unsigned *)gif->UserData, bytes, count);
  return count;
}

static void describe(GifFileType *gif) {
  for (int i = 0; i < gif->ImageCount; i++) {
    const SavedImage *frame = &gif->SavedImages[i];
    const GifImageDesc *place = &frame->ImageDesc;
    GraphicsControlBlock control;
    printf("frame %dx%d, pixels %08x\n", place->Width, place->Height,
           checksum(0, frame->RasterBits, (long)place->Width * place->Height));
    if (DGifSavedExtensionToGCB(gif, i, &control) == GIF_OK) printf("  delay %d\n", control.DelayTime);
    control.DelayTime = 300;
    EGifGCBToSavedExtension(&control, gif, i);
  }
}

static void write_again(GifFileType *gif) {
  unsigned sum = 0;
  int error;
  GifFileType *copy = EGifOpen(&sum, write_output, &error);
  int fine = EGifPutScreenDesc(copy, gif->SWidth, gif->SHeight, gif->SColorResolution, 0, gif->SColorMap);
  for (int i = 0; fine && i < gif->ImageCount; i++) {
    const GifImageDesc *place = &gif->SavedImages[i].ImageDesc;
    fine = EGifPutImageDesc(copy, 0, 0, place->Width, place->Height, false, place->ColorMap) &&
           EGifPutLine(copy, gif->SavedImages[i].RasterBits, place->Width * place->Height);
  }
  EGifCloseFile(copy, &error);
  printf("written: %d, %08x\n", fine, sum);
}

static int run(const unsigned char *data, size_t size) {
  struct input input = {data, size};
  int error;
  GifFileType *gif = DGifOpen(&input, read_input, &error);
  if (!gif) return refuse("not a GIF");
  int status = DGifSlurp(gif) == GIF_OK ? 0 : refuse("cannot read the frames");
  if (status == 0) describe(gif);
  if (status == 0) write_again(gif);
  DGifCloseFile(gif, &error);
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
