/* Reads this process's own stream, as jitprof reads a target's. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "proc/stdio_buffer.h"
#include "unit.h"

struct writer {
	FILE *stream;
	atomic_uint allowed; /* words to write; UINT32_MAX to stop */
	atomic_uint written;
};

/* Word N of the file is N, so a snapshot shows whether it is where it claims to be. */
static void *write_words(void *context)
{
	struct writer *writer = context;

	for (uint32_t word = 0; writer->allowed != UINT32_MAX;) {
		if (word >= writer->allowed)
			continue;
		fwrite(&word, sizeof(word), 1, writer->stream);
		writer->written = ++word;
	}
	return NULL;
}

TEST(snapshots_are_right_while_the_writer_flushes)
{
	struct writer writer = { .stream = fdopen(scratch_file(), "w") };
	uint64_t list = (uintptr_t)dlsym(RTLD_DEFAULT, "_IO_list_all");
	struct stdio_buffer buffer = { 0 };
	int fd = fileno(writer.stream);
	struct error error;
	struct proc self;
	pthread_t thread;

	assert_true(proc_open(&self, getpid(), &error));
	assert_true(stdio_buffer_attach(&buffer, &self, list, fd));
	pthread_create(&thread, NULL, write_words, &writer);
	for (unsigned taken = 0; taken < 5000 || writer.written < 1000000;) {
		writer.allowed = writer.written + 700;
		if (!stdio_buffer_read(&buffer, &self, fd))
			continue;
		taken += buffer.bytes.count > 0;
		for (size_t i = 0; i < buffer.bytes.count / 4; i++)
			assert_int_equal(((uint32_t *)buffer.bytes.items)[i],
					 buffer.offset / 4 + i);
	}
	writer.allowed = UINT32_MAX;
	pthread_join(thread, NULL);

	fd = dup(fd);
	fclose(writer.stream);
	assert_false(stdio_buffer_read(&buffer, &self, fd));
	close(fd);
	stdio_buffer_deinit(&buffer);
	proc_close(&self);
}

RUN(T(snapshots_are_right_while_the_writer_flushes))
