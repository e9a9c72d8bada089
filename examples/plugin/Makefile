# Builds the plugin against installed headers. It links nothing of streamexec's.
#
#   make PREFIX=/opt/streamexec CC=clang

PREFIX ?= /usr/local
CFLAGS ?= -O2 -Wall -Wextra -Wpedantic

libexample.so: plugin.c module.c stream.c example.h
	$(CC) -std=c11 $(CFLAGS) -shared -fPIC -fvisibility=hidden -pthread \
	    -I"$(PREFIX)/include" $(filter %.c,$^) -ldl -o $@
