CC = clang -w -gline-tables-only -Iinclude -fsanitize=address,fuzzer-no-link \
	-DYAML_VERSION_MAJOR=0 -DYAML_VERSION_MINOR=2 -DYAML_VERSION_PATCH=5 -DYAML_VERSION_STRING='"0.2.5"'
LIB = $(patsubst %,build/%.o,api dumper emitter loader parser reader scanner writer)
VPATH = src tests /public

all: build/harness build/fuzzer build/test-reader

build/%.o: %.c
	@mkdir -p build
	$(CC) -c $< -o $@
build/fuzzer.o: harness.c
	@mkdir -p build
	$(CC) -DFUZZER -c $< -o $@
build/fuzzer: build/fuzzer.o $(LIB)
	$(CC) -no-pie -fuse-ld=gold -fsanitize=fuzzer $^ -o $@
build/harness build/test-reader: %: %.o $(LIB)
	$(CC) -no-pie -fuse-ld=gold $^ -o $@
