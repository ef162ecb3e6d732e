/* The loop, the queue and the unwinder, on made-up samples and a fake clock. */
#include "pipeline_rig.h"

TEST(a_sink_gets_the_time_weight_and_ids_of_a_sample)
{
	RIG(rig, NULL);

	add_dump(&rig, &(struct builder){ 0 });
	replay_sample(rig.pids[0], at(&rig, 10), 3, 0)->weight = 7;
	run_until(&rig, 1500);
	assert_int_equal(rig.arrivals.count, 1);

	const struct arrival *arrival = &rig.arrivals.items[0];

	assert_string_equal(arrival->stack, "target;root;middle;leaf");
	assert_int_equal(arrival->sample.time, at(&rig, 10));
	assert_int_equal(arrival->sample.weight, 7);
	assert_int_equal(arrival->sample.pid, rig.pids[0]);
	assert_int_equal(arrival->sample.tid, rig.pids[0] + 1);
	assert_int_not_equal(arrival->sample.labels, 0);
}

TEST(physical_frames_carry_their_registers)
{
	RIG(rig, NULL);

	add_dump(&rig, &(struct builder){ 0 });
	replay_sample(rig.pids[0], at(&rig, 10), 3, 0);
	run_until(&rig, 1500);
	for (size_t i = 0; i < 3; i++) {
		const struct physical_frame *frame = &rig.arrivals.items[0].physical[i];

		assert_int_equal(frame->pc, CODE + i * CODE_SIZE + CODE_SIZE / 2);
		assert_int_equal(frame->sp, STACK + i * FRAME_SIZE);
		assert_int_equal(frame->fp, STACK + (i + 1) * FRAME_SIZE - FRAME_RECORD_SIZE);
		assert_int_equal(frame->cfa, i < 2 ? STACK + (i + 1) * FRAME_SIZE : 0);
		assert_int_equal(frame->is_leaf, i == 0);
	}
}

TEST(a_stack_is_marked_only_if_it_is_deeper_than_the_limit)
{
	RIG(rig, NULL);

	add_dump(&rig, &(struct builder){ 0 });
	replay_sample(rig.pids[0], at(&rig, 10), MAX_DEPTH, 0);
	replay_sample(rig.pids[0], at(&rig, 20), MAX_DEPTH + 1, 0);
	run_until(&rig, 1500);
	assert_null(strstr(rig.arrivals.items[0].stack, TRUNCATED_NAME));
	assert_non_null(strstr(rig.arrivals.items[1].stack, "target;" TRUNCATED_NAME ";"));
	assert_int_equal(rig.arrivals.items[1].sample.function_count, MAX_DEPTH);
}

TEST(a_sample_waits_for_the_rest_of_a_record)
{
	RIG(rig, NULL);
	struct builder out = { 0 };
	int dump = add_dump(&rig, &out);

	replay_log(&out, at(&rig, 5), 0, "successor");
	append(dump, out.data, out.size / 2);
	replay_sample(rig.pids[0], at(&rig, 10), 1, 0);
	run_until(&rig, 700);
	assert_int_equal(rig.arrivals.count, 0);
	append(dump, out.data + out.size / 2, out.size - out.size / 2);
	run_until(&rig, 1500);
	assert_string_equal(rig.arrivals.items[0].stack, "target;successor");
}

TEST(a_process_that_needs_no_log_does_not_wait_behind_one_that_does)
{
	RIG(rig, NULL);

	replay_map(rig.pids[0], rig.start, CODE, "");
	replay_sample(rig.pids[0], at(&rig, 10), 1, 0);
	replay_sample(rig.pids[1], at(&rig, 20), 1, 0);
	run_until(&rig, 1500);
	assert_int_equal(rig.arrivals.count, 2);
	assert_int_equal(rig.arrivals.items[0].sample.pid, rig.pids[1]);
	assert_in_range(rig.arrivals.items[0].waited, 0, poll_policy_for_targets.tick);
	assert_in_range(rig.arrivals.items[1].waited, SECOND,
			SECOND + poll_policy_for_targets.tick);
}

TEST(a_full_queue_lets_its_oldest_samples_go_early_and_loses_none)
{
	RIG(rig, NULL);

	for (size_t i = 0; i < 2; i++)
		replay_map(rig.pids[i], rig.start, CODE, "");
	for (size_t i = 0; i < 100; i++)
		replay_sample(rig.pids[i % 2], at(&rig, 10 + i), 1, 200 * KIB);
	run_until(&rig, 300);
	assert_false(sample_queue_is_full(&rig.pipeline.queue));
	assert_in_range(rig.arrivals.count, 1, 99);
	for (size_t i = 0; i < rig.arrivals.count; i++)
		assert_int_equal(rig.arrivals.items[i].sample.time, at(&rig, 10 + i));
	pipeline_end(&rig.pipeline);
	assert_int_equal(rig.arrivals.count, 100);
}

TEST(mappings_that_have_gone_are_dropped)
{
	const size_t mappings = 20000;
	RIG(rig, NULL);

	for (size_t i = 1; i <= mappings; i++) {
		replay_map(rig.pids[0], rig.start, i * 2 * CODE, "");
		pipeline_turn(&rig.pipeline, -1, 0);
	}
	assert_int_equal(rig.processes[0]->space.count, mappings);
	replay_sample(rig.pids[0], at(&rig, 10), 1, 0);
	run_until(&rig, 2000);
	assert_in_range(rig.processes[0]->space.count, 1, 100);
}

TEST(names_stay_right_while_stale_ones_are_dropped)
{
	const size_t functions = 12000, interval = 5;
	RIG(rig, NULL);
	struct builder out = { 0 };
	int dump = add_dump(&rig, &out);
	char name[32];

	for (size_t i = 1; i <= functions; i++) {
		sprintf(name, "f%zu", i);
		replay_log(&out, at(&rig, i * interval), 0, name);
		replay_sample(rig.pids[0], at(&rig, i * interval + 1), 2, 0);
		if (i % 200)
			continue;
		kernel.elapsed += 200 * interval * MILLISECOND;
		flush_to(dump, &out);
		pipeline_turn(&rig.pipeline, -1, 0);
		if (i % 1400)
			continue;
		assert_true(pipeline_forget_names(&rig.pipeline));
		profile_deinit(&rig.profile);
		profile_init(&rig.profile);
	}
	run_until(&rig, functions * interval + 2000);
	assert_int_equal(rig.arrivals.count, functions);
	for (size_t i = 1; i <= functions; i++) {
		sprintf(name, "target;middle;f%zu", i);
		assert_string_equal(rig.arrivals.items[i - 1].stack, name);
	}
}

TEST(the_frame_cache_drops_addresses_that_are_no_longer_sampled)
{
	const size_t addresses = 12000, interval = 5;
	/* Three times what the first 10 s bring, and a second's batch more. */
	const size_t most = 3 * 11000 / interval + 10;
	RIG(rig, NULL);

	add_dump(&rig, &(struct builder){ 0 });
	for (size_t i = 1; i <= addresses; i++)
		replay_sample(rig.pids[0], at(&rig, i * interval), 1, 0)->registers[REG_PC] += i;
	run_until(&rig, addresses * interval + 2000);
	assert_int_equal(rig.arrivals.count, addresses);
	assert_in_range(rig.pipeline.resolver.frame_cache.count, 1, most);
}

/* Appends `megabytes` of records that name function 0 "stale", and then one for "fresh". */
static void add_history(struct rig *rig, int dump, size_t megabytes)
{
	struct builder out = { 0 };

	add_load(&out, rig->start, CODE, 64 * KIB, 1, "stale");
	for (size_t i = 0; i < megabytes * 16; i++)
		append(dump, out.data, out.size);
	out.size = 0;
	replay_log(&out, rig->start, 0, "fresh");
	flush_to(dump, &out);
}

/* As on a machine where each poll takes a second. */
static void poll_slowly(struct rig *rig, size_t times)
{
	while (times--) {
		kernel.elapsed += SECOND;
		pipeline_turn(&rig->pipeline, -1, 0);
	}
}

TEST(samples_wait_out_a_backlog_and_delay_no_other_process)
{
	RIG(rig, NULL);

	add_history(&rig, add_dump(&rig, &(struct builder){ 0 }), 24);
	for (size_t i = 0; i < 100; i++)
		replay_sample(rig.pids[0], at(&rig, 10 + i), 1, 200 * KIB);
	replay_map(rig.pids[1], rig.start, CODE, "");
	replay_sample(rig.pids[1], at(&rig, 900), 1, 0);
	poll_slowly(&rig, 1);
	assert_int_equal(rig.arrivals.count, 0);
	poll_slowly(&rig, 2);
	assert_int_equal(rig.arrivals.count, 1);
	assert_true(rig.processes[1]->space.horizon > at(&rig, 2000));
	assert_true(rig.processes[0]->space.horizon < at(&rig, 10));
	poll_slowly(&rig, 6);
	assert_int_equal(rig.arrivals.count, 101);
	for (size_t i = 1; i <= 100; i++)
		assert_string_equal(rig.arrivals.items[i].stack, "target;fresh");
	assert_int_equal(rig.pipeline.queue.outran_backlog, 0);
}

TEST(samples_that_cannot_be_held_are_counted_and_get_no_stale_name)
{
	RIG(rig, NULL);

	add_history(&rig, add_dump(&rig, &(struct builder){ 0 }), 12);
	for (size_t i = 0; i < 140; i++)
		replay_sample(rig.pids[0], at(&rig, 10 + i), 1, MIB);
	poll_slowly(&rig, 1);

	size_t early = rig.arrivals.count;

	assert_in_range(early, 12, 14);
	poll_slowly(&rig, 5);
	assert_int_equal(rig.arrivals.count, 140);
	assert_int_equal(rig.pipeline.queue.outran_backlog, early);
	assert_null(strstr(rig.arrivals.items[early - 1].stack, "stale"));
	assert_string_equal(rig.arrivals.items[early].stack, "target;fresh");
}

/* Gives a process a dump with one record, as if its marker had been seen. */
static void add_small_dump(struct rig *rig, size_t process, size_t function, const char *name)
{
	struct jit_files *files = &rig->processes[process]->jit;
	struct builder out = { 0 };
	int fd = scratch_file();

	add_header(&out, 0);
	replay_log(&out, replay_now(), function, name);
	flush_to(fd, &out);
	assert_non_null(dump_set_add(&files->dumps, fd, "dump", &files->writer));
}

TEST(closed_dumps_stay_only_while_their_code_does)
{
	RIG(rig, NULL);

	replay_map(rig.pids[0], rig.start, CODE, "");
	add_small_dump(&rig, 0, 1, "lasting");
	for (size_t i = 0; i < 200; i++) {
		add_small_dump(&rig, 0, 0, "passing");
		poll_slowly(&rig, 1);
	}
	assert_in_range(rig.processes[0]->jit.index.dumps.count, 1, 2 * DUMP_SET_MAX_OPEN + 1);
	replay_sample(rig.pids[0], replay_now(), 2, 0);
	poll_slowly(&rig, 2);
	assert_string_equal(rig.arrivals.items[0].stack, "target;lasting;passing");
}

TEST(all_processes_share_a_limit_on_names_and_an_exit_makes_room)
{
	RIG(rig, NULL);
	struct timeline_total *total = &rig.pipeline.tracker.code_total;

	add_dump(&rig, &(struct builder){ 0 });
	replay_map(rig.pids[1], rig.start, CODE, "");
	poll_slowly(&rig, 1);
	total->limit = total->weight;
	add_small_dump(&rig, 1, 0, "refused");
	replay_sample(rig.pids[1], replay_now(), 1, 0);
	poll_slowly(&rig, 2);
	assert_null(strstr(rig.arrivals.items[0].stack, "refused"));
	assert_true(rig.processes[1]->jit.index.dumps.items[0]->warned_full);

	process_end(rig.processes[0], replay_now());
	poll_slowly(&rig, 1);
	assert_int_equal(total->weight, 0);
	add_small_dump(&rig, 1, 0, "taken");
	replay_sample(rig.pids[1], replay_now(), 1, 0);
	poll_slowly(&rig, 2);
	assert_string_equal(rig.arrivals.items[1].stack, "target;taken");
}

/* Writes a line to a process's map, and polls that 10 ms later. */
static void add_line(struct process *process, const char *line)
{
	if (!process->jit.index.map)
		jit_index_set_map(&process->jit.index, scratch_file(), "map", &process->jit.writer);
	append(process->jit.index.map->tail.fd, line, strlen(line));
	kernel.elapsed += 10 * MILLISECOND;
	jit_map_poll(process->jit.index.map);
}

static const char *name_in(struct process *process, uint64_t address, uint64_t time)
{
	const struct jit_code *code = code_location_find(process, address, time).code;

	return code ? code->name : "";
}

TEST(a_child_inherits_just_the_map_lines_that_it_can_have)
{
	RIG(rig, NULL);
	struct process *parent = rig.processes[0], *child = rig.processes[1];

	add_line(parent, "1000 10 old\n2000 10 old\n3000 10 neighbour\n");
	add_line(child, "");
	process_inherit(child, parent, replay_now());
	add_line(parent, "1000 10 replacing\n300e 10 overlapping\n4000 10 fresh\n5000 10 rival\n");
	add_line(parent, "6000 10 later\n4000 10 later\n");
	process_advance(parent, replay_now());

	uint64_t before = replay_now();

	add_line(child, "2000 10 own\n5000 10 own\n");
	assert_string_equal(name_in(child, 0x4000, before), "fresh");
	assert_string_equal(name_in(child, 0x3010, before), "overlapping");
	assert_string_equal(name_in(child, 0x1000, before), "");
	assert_string_equal(name_in(child, 0x6000, before), "");
	assert_string_equal(name_in(child, 0x5000, before), "own");
	assert_string_equal(name_in(child, 0x2000, before), "");
	assert_string_equal(name_in(child, 0x2000, replay_now()), "own");
}

RUN(REPLAY(a_sink_gets_the_time_weight_and_ids_of_a_sample),
    REPLAY(physical_frames_carry_their_registers),
    REPLAY(a_stack_is_marked_only_if_it_is_deeper_than_the_limit),
    REPLAY(a_sample_waits_for_the_rest_of_a_record),
    REPLAY(a_process_that_needs_no_log_does_not_wait_behind_one_that_does),
    REPLAY(a_full_queue_lets_its_oldest_samples_go_early_and_loses_none),
    REPLAY(mappings_that_have_gone_are_dropped),
    REPLAY(names_stay_right_while_stale_ones_are_dropped),
    REPLAY(the_frame_cache_drops_addresses_that_are_no_longer_sampled),
    REPLAY(samples_wait_out_a_backlog_and_delay_no_other_process),
    REPLAY(samples_that_cannot_be_held_are_counted_and_get_no_stale_name),
    REPLAY(a_child_inherits_just_the_map_lines_that_it_can_have),
    REPLAY(closed_dumps_stay_only_while_their_code_does),
    REPLAY(all_processes_share_a_limit_on_names_and_an_exit_makes_room))
