/* The queue and its schedule, against a server that is a function, on a clock of the test's own. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "export/push_schedule.h"
#include "unit.h"

#define INTERVAL (10 * SECOND)
#define HOUR (3600 * SECOND)

struct run {
	struct push_queue queue;
	struct push_schedule schedule;
	enum post_verdict (*answer)(const struct run *run, size_t number);
	size_t requests; /* in a window */
	size_t size;	 /* of a request */
	uint64_t now;
	size_t tries, accepted, given_up;
	uint64_t longest_delay; /* of what was accepted */
};

static struct proto_buffer filler(size_t size)
{
	return (struct proto_buffer){ .bytes = { alloc_zeroed(size, 1), size, size } };
}

static void split(struct push_queue *queue, struct unsent_window *window, size_t count, size_t size)
{
	CLEANUP(pyroscope_requests_deinit) struct pyroscope_requests requests = { 0 };

	while (requests.all.count < count)
		*array_add(&requests.all) = (struct pyroscope_request){ .body = filler(size) };
	push_queue_set_requests(queue, window, &requests);
}

static void send_request(struct run *run, struct unsent_window *window, size_t number)
{
	struct post_result result = { .verdict = run->answer(run, number) };

	run->tries++;
	if (push_schedule_note(&run->schedule, &window->requests.items[number], run->size, &result,
			       run->now))
		return;
	if (result.verdict == POST_ACCEPTED)
		run->longest_delay = MAX(run->longest_delay, run->now - window->start);
	run->accepted += result.verdict == POST_ACCEPTED;
	run->given_up += result.verdict != POST_ACCEPTED;
	push_queue_finish_request(&run->queue, window, number);
}

/* Adds a window every `interval`, and goes on until all are done with or `end` comes. */
static void push_windows(struct run *run, size_t count, uint64_t interval, uint64_t end)
{
	push_queue_init(&run->queue, -1);
	for (size_t added = 0; (added < count || run->queue.windows.count) && run->now < end;
	     run->now++) {
		struct push_turn turn = push_schedule_next(&run->schedule, &run->queue, run->now);
		uint64_t next_window = added < count ? added * interval : UINT64_MAX;

		run->now = MAX(run->now, MIN(turn.time, next_window));
		if (next_window <= run->now)
			push_queue_add(&run->queue, interval * added++, filler(1));
		else if (turn.window->is_split)
			send_request(run, turn.window, turn.number);
		else
			split(&run->queue, turn.window, run->requests, 1);
	}
	push_queue_deinit(&run->queue);
	assert_int_equal(run->queue.bytes, 0);
}

static enum post_verdict accept_all(const struct run *run, size_t number)
{
	return POST_ACCEPTED;
}

TEST(a_backlog_is_paced)
{
	struct run run = { .answer = accept_all, .requests = 3, .size = MIB };

	push_windows(&run, 7, 1, HOUR);
	assert_int_equal(run.accepted, 21);
	assert_int_equal(run.now / MILLISECOND, 10000);
}

static enum post_verdict fail_the_first_eight(const struct run *run, size_t number)
{
	return number < 8 ? POST_TRY_AGAIN : POST_ACCEPTED;
}

TEST(requests_that_always_fail_do_not_hold_up_the_rest)
{
	struct run run = { .answer = fail_the_first_eight, .requests = 10 };

	push_windows(&run, 30, INTERVAL, 30 * INTERVAL);
	assert_int_equal(run.accepted, 60);
	assert_true(run.longest_delay < INTERVAL);
}

static enum post_verdict fail_the_first(const struct run *run, size_t number)
{
	return number ? POST_ACCEPTED : POST_TRY_AGAIN;
}

TEST(a_request_that_fails_while_others_pass_is_given_up)
{
	struct run run = { .answer = fail_the_first, .requests = 2 };

	/* That takes less than ten minutes. */
	push_windows(&run, 90, INTERVAL, 90 * INTERVAL);
	assert_true(run.given_up >= 30);
}

static enum post_verdict require_checks(const struct run *run, size_t number)
{
	return POST_TRY_A_FEW_TIMES;
}

TEST(a_request_that_may_be_at_fault_gets_ten_tries_in_some_minutes)
{
	struct run run = { .answer = require_checks, .requests = 1 };

	push_windows(&run, 1, INTERVAL, HOUR);
	assert_int_equal(run.tries, 10);
	assert_int_equal(run.given_up, 1);
	assert_in_range(run.now / SECOND, 183, 230);
}

static enum post_verdict fail_for_half_an_hour(const struct run *run, size_t number)
{
	return run->now < HOUR / 2 ? POST_TRY_AGAIN : POST_ACCEPTED;
}

TEST(an_outage_costs_few_tries_and_no_request)
{
	struct run run = { .answer = fail_for_half_an_hour, .requests = 5 };

	push_windows(&run, 180, INTERVAL, HOUR);
	assert_int_equal(run.accepted, 900);
	assert_true(run.tries - run.accepted < 200);
	assert_true(run.now < HOUR / 2 + 160 * SECOND);
}

TEST(a_queue_with_no_directory_is_bounded_and_counts_its_drops)
{
	CLEANUP(push_queue_deinit) struct push_queue queue;

	push_queue_init(&queue, -1);
	for (uint64_t start = 1; start <= 20; start++)
		push_queue_add(&queue, start, filler(MIB));
	assert_int_equal(queue.bytes, PUSH_QUEUE_MAX_BYTES);
	assert_int_equal(queue.dropped, 4);
	assert_int_equal(queue.windows.items[0].start, 5);

	split(&queue, &queue.windows.items[0], 3, MIB);
	assert_int_equal(queue.bytes, PUSH_QUEUE_MAX_BYTES);
	assert_int_equal(queue.windows.items[1].start, 8);
}

TEST(a_mark_is_a_length_until_requests_are_done_out_of_order)
{
	static const char name[] = ".jitprof-19700101T000010.000Z.pb.gz.unsent";
	char path[] = "/tmp/jitprof-marks-XXXXXX";
	AUTO_CLOSE int directory = open(mkdtemp(path), O_DIRECTORY | O_CLOEXEC);
	struct push_queue queue;
	struct stat status;

	push_queue_init(&queue, directory);
	push_queue_add(&queue, INTERVAL, filler(1));
	split(&queue, queue.windows.items, 5, 1);
	push_queue_finish_request(&queue, queue.windows.items, 0);
	assert_int_equal(fstatat(directory, name, &status, 0), 0);
	assert_true(status.st_size == 1 && !status.st_blocks);
	push_queue_finish_request(&queue, queue.windows.items, 3);
	push_queue_deinit(&queue);

	push_queue_init(&queue, directory);
	split(&queue, queue.windows.items, 5, 1);
	for (size_t i = 0; i < 5; i++)
		assert_int_equal(queue.windows.items->requests.items[i].is_done, i == 0 || i == 3);

	/* With a directory, room is made at no loss. */
	push_queue_add(&queue, 2 * INTERVAL, filler(PUSH_QUEUE_MAX_BYTES));
	assert_int_equal(queue.bytes, PUSH_QUEUE_MAX_BYTES);
	split(&queue, queue.windows.items, 5, 1);
	assert_int_equal(queue.bytes, PUSH_QUEUE_MAX_BYTES + 3);
	assert_int_equal(queue.windows.count, 2);
	while (queue.windows.count)
		push_queue_drop(&queue, queue.windows.items);
	push_queue_deinit(&queue);
	assert_int_equal(rmdir(path), 0);
}

RUN(T(a_backlog_is_paced), T(requests_that_always_fail_do_not_hold_up_the_rest),
    T(a_request_that_fails_while_others_pass_is_given_up),
    T(a_request_that_may_be_at_fault_gets_ten_tries_in_some_minutes),
    T(an_outage_costs_few_tries_and_no_request),
    T(a_queue_with_no_directory_is_bounded_and_counts_its_drops),
    T(a_mark_is_a_length_until_requests_are_done_out_of_order))
