/*
 * A JIT whose every sample proves its own right name.
 *
 * Generation N is logged as gen_N, overwrites generation N-1, is called only by enter_(N mod 16)
 * and calls only marker_(N mod 16). Arguments are words, or WORD=VALUE; see parse().
 */
#include <err.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "../control.h"
#include "log.h"

#define SIXTEEN(X) \
	X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)

#define SLOT_SIZE 1024

typedef void generated(int depth);

/* Of the generated loop. Markers take no arguments, so this cannot be one. */
static unsigned rounds = 20000;

/* Each differs from the others, so that the compiler cannot merge them. */
#define DEFINE(n)                                                \
	static OPAQUE void marker_##n(void)                      \
	{                                                        \
		spin(2 * rounds + (n));                          \
	}                                                        \
	static OPAQUE void enter_##n(generated *code, int depth) \
	{                                                        \
		code(depth);                                     \
		spin(2 + (n));                                   \
	}
SIXTEEN(DEFINE)

#define LIST(n) { marker_##n, enter_##n },
static const struct {
	void (*marker)(void);
	void (*enter)(generated *code, int depth);
} witnesses[] = { SIXTEEN(LIST) };

struct jit {
	struct log log;
	struct control control;
	enum style style;
	enum layout layout;
	uint64_t period; /* of a generation, in nanoseconds */
	int depth;
	unsigned addresses; /* that generations take turns at */
	const char *suffix; /* of names */
	bool moves;
	bool is_late;	/* opens its files only at the first request */
	bool is_shared; /* compiles into memory that a fork shares */
	/* Done at every hundredth generation. */
	void (*mishap)(struct log *log);
	/* At the first request, a child takes over. It runs the last function, or compiles on. */
	enum {
		NO_FORK,
		CHILD_RUNS,
		CHILD_COMPILES
	} fork_mode;

	uint8_t *memory;
	unsigned generation;
	struct function function;
};

static const char *value_of(const char *argument, const char *word)
{
	size_t length = strlen(word);

	return !strncmp(argument, word, length) && argument[length] == '=' ? argument + length + 1
									   : NULL;
}

static int choose(const char *value, const char *choices)
{
	const char *found = strstr(choices, value);
	int index = 0;

	if (!found)
		errx(2, "%s is not one of: %s", value, choices);
	for (; choices < found; choices++)
		index += *choices == ' ';
	return index;
}

static void parse(struct jit *jit, const char *argument)
{
	static void (*const mishaps[])(struct log *) = { log_garbage, log_truncate, log_recreate };
	struct log_options *log = &jit->log.options;
	bool *switches[] = { &log->tsc,	    &log->wrong_flag, &log->torn,      &log->buffered,
			     &log->hoarded, &log->deleted,    &log->no_marker, &log->no_dump,
			     &log->map,	    &jit->moves,      &jit->is_late,   &jit->is_shared };
	const char *value;

	if ((value = value_of(argument, "style")))
		jit->style = choose(value, "pointer fixed opaque");
	else if ((value = value_of(argument, "unwind")))
		jit->layout = choose(value, "none placeholder v8 spec jitlink wrong");
	else if ((value = value_of(argument, "mishap")))
		jit->mishap = mishaps[choose(value, "garbage truncate recreate")];
	else if ((value = value_of(argument, "child")))
		jit->fork_mode = choose(value, "none runs compiles");
	else if ((value = value_of(argument, "microseconds")))
		jit->period = strtoull(value, NULL, 10) * 1000;
	else if ((value = value_of(argument, "depth")))
		jit->depth = (int)strtol(value, NULL, 10);
	else if ((value = value_of(argument, "addresses")))
		jit->addresses = (unsigned)strtoul(value, NULL, 10);
	else if ((value = value_of(argument, "rounds")))
		rounds = (unsigned)strtoul(value, NULL, 10);
	else if ((value = value_of(argument, "suffix")))
		jit->suffix = value;
	else
		*switches[choose(argument, "tsc wrong-flag torn buffered hoarded deleted no-marker "
					   "no-dump map move late shared")] = true;
}

static void install(uint8_t *place, const struct bytes *code)
{
	memcpy(place, code->data, code->size);
	__builtin___clear_cache((char *)place, (char *)place + code->size);
}

static void compile(struct jit *jit, uint8_t *place)
{
	static const struct bytes neighbour = { .size = NEIGHBOUR_SIZE };
	unsigned n = ++jit->generation;
	uint64_t address = (uintptr_t)place;
	struct bytes data;
	char name[256];

	if (jit->mishap && n % 100 == 0)
		jit->mishap(&jit->log);
	emit_function(&jit->function, jit->style, 16 * (1 + n % 7), rounds,
		      witnesses[n % 16].marker);
	install(place, &jit->function.code);
	if (jit->layout != LAYOUT_NONE)
		log_unwinding_info(&jit->log, &data,
				   emit_unwind_data(&data, jit->layout, &jit->function, address));
	if (jit->layout == LAYOUT_JITLINK)
		log_load(&jit->log, "neighbour", address - NEIGHBOUR_SIZE, &neighbour, 0);
	snprintf(name, sizeof(name), "gen_%u%s", n, jit->suffix);
	log_load(&jit->log, name, address, &jit->function.code, n);
}

static OPAQUE void run_for(const struct jit *jit, uint8_t *place, uint64_t span)
{
	uint64_t end = nanoseconds(CLOCK_MONOTONIC) + span;

	do
		witnesses[jit->generation % 16].enter((generated *)place, jit->depth);
	while (nanoseconds(CLOCK_MONOTONIC) < end);
}

static uint8_t *next_place(const struct jit *jit)
{
	/* One address's occupants must not all have the same witnesses. */
	size_t slot = (jit->generation + jit->generation / jit->addresses) % jit->addresses;

	return jit->memory + SLOT_SIZE * slot + 256;
}

static OPAQUE void run_generation(struct jit *jit)
{
	uint8_t *first = next_place(jit), *second = first + 256;

	compile(jit, first);
	run_for(jit, first, jit->moves ? jit->period / 2 : jit->period);
	if (!jit->moves)
		return;
	install(second, &jit->function.code);
	log_move(&jit->log, (uintptr_t)first, (uintptr_t)second, jit->function.code.size,
		 jit->generation);
	run_for(jit, second, jit->period / 2);
	KEEP_FRAME();
}

/* Unless they share it, the parent goes on overwriting its own copy of the child's code. */
static OPAQUE void hand_over_to_child(struct jit *jit)
{
	uint8_t *place = next_place(jit);

	compile(jit, place);

	pid_t child = fork();

	if (!child) {
		jit->generation += jit->fork_mode == CHILD_COMPILES ? 1000005 : 0;
		while (jit->fork_mode == CHILD_RUNS && keep_going(&jit->control))
			run_for(jit, place, jit->period);
		while (jit->fork_mode == CHILD_COMPILES && keep_going(&jit->control))
			run_generation(jit);
		_exit(0);
	}
	while (!waitpid(child, NULL, jit->is_shared ? 0 : WNOHANG))
		run_generation(jit);
}

int main(int argc, char **argv)
{
	struct jit jit = { .period = 2000000, .depth = 1, .addresses = 1, .suffix = "" };

	for (int i = 1; i < argc; i++)
		parse(&jit, argv[i]);
	jit.memory =
		mmap(NULL, (size_t)SLOT_SIZE * jit.addresses, PROT_READ | PROT_WRITE | PROT_EXEC,
		     (jit.is_shared ? MAP_SHARED : MAP_PRIVATE) | MAP_ANONYMOUS, -1, 0);
	while (jit.is_late && !jit.control.requests && keep_going(&jit.control))
		spin(100000);
	log_open(&jit.log);
	do
		run_generation(&jit);
	while (keep_going(&jit.control) && !(jit.fork_mode && jit.control.requests));
	if (jit.fork_mode && jit.control.requests)
		hand_over_to_child(&jit);
	return 0;
}
