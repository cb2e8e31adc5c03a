CC = clang -w -gline-tables-only -Isrc -fsanitize=address,fuzzer-no-link
LIB = build/md4c.o build/md4c-html.o build/entity.o
VPATH = src /public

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
	$(CC) -no-pie -fuse-ld=gold $^ -o $@
