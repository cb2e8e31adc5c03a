CC = clang -std=gnu99 -w -gline-tables-only -I. -fsanitize=address,fuzzer-no-link
LIB = $(patsubst %,build/%.o,dgif_lib egif_lib gifalloc gif_err gif_hash openbsd-reallocarray)
VPATH = /public

all: build/harness build/fuzzer build/gif2rgb

build/%.o: %.c
	@mkdir -p build
	$(CC) -c $< -o $@
build/fuzzer.o: harness.c
	@mkdir -p build
	$(CC) -DFUZZER -c $< -o $@
build/fuzzer: build/fuzzer.o $(LIB)
	$(CC) -no-pie -fuse-ld=gold -fsanitize=fuzzer $^ -o $@
build/harness build/gif2rgb: %: %.o $(LIB)
	$(CC) -no-pie -fuse-ld=gold $^ -lm -o $@
build/gif2rgb: build/getarg.o build/qprintf.o build/quantize.o
