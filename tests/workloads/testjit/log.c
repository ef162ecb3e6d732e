#include "log.h"

#include <elf.h>
#include <err.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

#include "../control.h"
#include "arch/counter.h"
#include "jit/format.h"

static uint64_t stamp(const struct log *log)
{
	return log->options.tsc ? arch_read_counter() : nanoseconds(CLOCK_MONOTONIC);
}

static void write_out(struct log *log, const uint8_t *data, size_t size)
{
	if (log->options.hoarded) {
		for (size_t i = 0; i < size; i++) {
			log->hoard[log->hoarded++] = data[i];
			log->hoarded %= sizeof(log->hoard);
			if (!log->hoarded &&
			    write(fileno(log->dump), log->hoard, sizeof(log->hoard)) < 0)
				err(1, "write");
		}
	} else if (log->options.torn) {
		for (size_t done = 0, piece = 3; done < size; done += piece, piece += 20) {
			fwrite(data + done, 1, piece < size - done ? piece : size - done,
			       log->dump);
			spin(100000);
		}
	} else {
		fwrite(data, 1, size, log->dump);
	}
}

static void write_record(struct log *log, uint32_t id, const struct bytes *body)
{
	struct jitdump_prefix prefix = { id, sizeof(prefix) + body->size, stamp(log) };
	struct bytes record = { .size = 0 };

	put(&record, &prefix, sizeof(prefix));
	put(&record, body->data, body->size);
	if (log->dump)
		write_out(log, record.data, record.size);
}

static void write_header(struct log *log)
{
	struct jitdump_header header = {
		JITDUMP_MAGIC,
		1,
		sizeof(header),
		ARCH_ELF_MACHINE,
		0,
		getpid(),
		stamp(log),
		log->options.tsc != log->options.wrong_flag,
	};

	write_out(log, (const uint8_t *)&header, sizeof(header));
}

void log_recreate(struct log *log)
{
	char path[32];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	if (log->dump)
		fclose(log->dump);
	unlink(path);
	log->dump = fopen(path, "w+");
	if (!log->dump)
		err(1, "%s", path);
	if (!log->options.buffered)
		setvbuf(log->dump, NULL, _IONBF, 0);
	if (!log->options.no_marker && mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE,
					    fileno(log->dump), 0) == MAP_FAILED)
		err(1, "mmap");
	if (log->options.deleted)
		unlink(path);
	write_header(log);
}

void log_open(struct log *log)
{
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	log->map = log->options.map ? fopen(path, "w") : NULL;
	if (!log->options.no_dump)
		log_recreate(log);
}

void log_truncate(struct log *log)
{
	rewind(log->dump);
	if (ftruncate(fileno(log->dump), 0))
		err(1, "ftruncate");
	write_header(log);
}

void log_garbage(struct log *log)
{
	uint8_t junk[333];

	for (size_t i = 0; i < sizeof(junk); i++)
		junk[i] = (uint8_t)random();
	write_out(log, junk, sizeof(junk));
}

void log_load(struct log *log, const char *name, uint64_t address, const struct bytes *code,
	      uint64_t index)
{
	struct jitdump_load load = { getpid(), gettid(), address, address, code->size, index };
	struct bytes body = { .size = 0 };

	put(&body, &load, sizeof(load));
	put(&body, name, strlen(name) + 1);
	put(&body, code->data, code->size);
	write_record(log, JITDUMP_LOAD, &body);
	if (!log->map)
		return;
	fprintf(log->map, "%" PRIx64 " %zx %s\n", address, code->size, name);
	if (!log->options.buffered || log->dump)
		fflush(log->map);
}

void log_move(struct log *log, uint64_t from, uint64_t to, uint64_t size, uint64_t index)
{
	struct jitdump_move move = { getpid(), gettid(), to, from, to, size, index };
	struct bytes body = { .size = 0 };

	put(&body, &move, sizeof(move));
	write_record(log, JITDUMP_MOVE, &body);
}

void log_unwinding_info(struct log *log, const struct bytes *data, size_t header_size)
{
	struct jitdump_unwinding_info info = { data->size, header_size, data->size };
	struct bytes body = { .size = 0 };

	put(&body, &info, sizeof(info));
	put(&body, data->data, data->size);
	write_record(log, JITDUMP_UNWINDING_INFO, &body);
}
