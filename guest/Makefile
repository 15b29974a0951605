OUT ?= target
CFLAGS = -std=gnu17 -D_GNU_SOURCE -O2 -Wall -Wextra -Werror -Wshadow -Wconversion \
	-D_FORTIFY_SOURCE=2 -fstack-protector-strong -fPIE -pthread

$(OUT)/agent: $(wildcard *.c *.h) Makefile
	mkdir -p $(OUT)
	$(CC) $(CFLAGS) -static-pie -s -o $@ $(wildcard *.c)

$(OUT)/wire-test: test/wire_test.c wire.c wire.h Makefile
	mkdir -p $(OUT)
	$(CC) $(CFLAGS) -fsanitize=address,undefined -fno-sanitize-recover=all -o $@ test/wire_test.c wire.c

.PHONY: test
test: $(OUT)/wire-test
	$(OUT)/wire-test
