CC = clang -w -gline-tables-only -I. -fsanitize=address,fuzzer-no-link
LIB = build/cJSON.o build/cJSON_Utils.o
VPATH = /public

all: build/harness build/fuzzer

build/%.o: %.c
	@mkdir -p build
	$(CC) -c $< -o $@
build/fuzzer.o: harness.c
	@mkdir -p build
	$(CC) -DFUZZER -c $< -o $@
build/fuzzer: build/fuzzer.o $(LIB)
	$(CC) -no-pie -fuse-ld=gold -fsanitize=fuzzer $^ -o $@
build/harness: build/harness.o $(LIB)
	$(CC) -no-pie -fuse-ld=gold $^ -lm -o $@
