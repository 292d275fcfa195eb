CFLAGS = -O2 -fPIC -Wall -Werror -MMD

program: main.o libarchive.a libshared.so
	$(CC) -Werror $^ -Wl,-rpath,$(CURDIR) -o $@

libarchive.a: archive.o
	$(AR) rc $@ $^

libshared.so: shared.o
	$(CC) -Werror -shared $^ -o $@
