/* jitprof dump: a jitdump's records as text or JSON. */
#include <signal.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "jit/reader.h"
#include "output/records.h"

#define FOLLOW_INTERVAL (50 * MILLISECOND)

struct listing {
	const char *path;
	bool as_json;
	struct jit_reader reader;
	uint64_t records;
};

static bool print_available(struct listing *listing, struct error *error)
{
	struct jit_record record;

	while (!ferror(stdout)) {
		switch (jit_reader_next(&listing->reader, &record, error)) {
		case JIT_READ_HEADER:
			records_write_header(stdout, listing->as_json, &listing->reader.header);
			break;
		case JIT_READ_RECORD:
			records_write(stdout, listing->as_json, &record);
			listing->records++;
			break;
		case JIT_READ_DAMAGE:
			jit_reader_log_damage(&listing->reader);
			break;
		case JIT_READ_RESTARTED:
			log_line("%s was truncated; reading it from the start", listing->path);
			break;
		case JIT_READ_AGAIN:
			break;
		case JIT_READ_IDLE:
			return true;
		case JIT_READ_FAILED:
			return false;
		}
	}
	return true;
}

static bool switch_to_new_file(struct listing *listing, struct error *error)
{
	AUTO_CLOSE int fd = file_open_regular(listing->path, error);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || file_is_same(&status, &listing->reader.tail.status))
		return true;
	if (!print_available(listing, error))
		return false;
	log_line("%s was replaced; following the new file", listing->path);
	jit_reader_deinit(&listing->reader);
	jit_reader_init(&listing->reader, take_fd(&fd), listing->path);
	return true;
}

static bool follow(struct listing *listing, struct error *error)
{
	const struct timespec interval = { .tv_nsec = FOLLOW_INTERVAL };
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	do {
		if (!switch_to_new_file(listing, error) || !print_available(listing, error))
			return false;
	} while (!fflush(stdout) && sigtimedwait(&signals, NULL, &interval) < 0);
	return true;
}

static bool list(struct listing *listing, bool following, struct error *error)
{
	const struct jit_reader *reader = &listing->reader;

	if ((following && !follow(listing, error)) || !print_available(listing, error))
		return false;
	jit_reader_log_ending(reader);
	if (!following && !reader->has_header)
		return error_fail(error,
				  "%s is %s; its writer may still be buffering, so wait with "
				  "--follow",
				  listing->path,
				  reader->tail.end ? "cut inside its header" : "empty");
	if (reader->searching && !listing->records)
		return error_fail(error,
				  "%s holds no valid record; if it was copied as text, copy "
				  "it again as binary",
				  listing->path);
	return true;
}

int command_dump(int argc, char **argv)
{
	enum {
		JSON = 256,
		FOLLOW
	};
	static const struct option options[] = {
		{ "json", no_argument, NULL, JSON },
		{ "follow", no_argument, NULL, FOLLOW },
		{ 0 },
	};
	struct listing listing = { 0 };
	bool following = false;
	struct error error;

	for (int option; (option = next_option(argc, argv, ":", options)) != -1;) {
		listing.as_json |= option == JSON;
		following |= option == FOLLOW;
	}
	if (argc - optind != 1)
		usage_error("dump takes one FILE; see jitprof --help");
	listing.path = argv[optind];

	int fd = file_open_regular(listing.path, &error);

	if (fd < 0)
		return report_failure(&error);
	jit_reader_init(&listing.reader, fd, listing.path);

	bool listed = list(&listing, following, &error);

	jit_reader_deinit(&listing.reader);
	return listed ? finish_stdout() : report_failure(&error);
}
