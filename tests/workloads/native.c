/* Native code in each of the situations that a profiler must cope with. See main(). */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <ucontext.h>

#include "control.h"

#define ROUNDS 1000000

static OPAQUE void leaf(void)
{
	spin(ROUNDS);
}

static OPAQUE void middle(void)
{
	leaf();
	KEEP_FRAME();
}

static OPAQUE void plain(char **arguments)
{
	middle();
	KEEP_FRAME();
}

static OPAQUE void cxx(void) __asm__("_ZN5outer5InnerIiE4spinEv");
static OPAQUE void rust(void) __asm__("_ZN5alloc3vec4grow17h0123456789abcdefE");
static OPAQUE void rust_v0(void) __asm__("_RNvNtCs1234_5crate6module4work");

static void cxx(void)
{
	rust();
	KEEP_FRAME();
}

static void rust(void)
{
	rust_v0();
	KEEP_FRAME();
}

static void rust_v0(void)
{
	spin(ROUNDS + 1);
}

static OPAQUE void mangled(char **arguments)
{
	cxx();
	KEEP_FRAME();
}

static OPAQUE void in_vdso(char **arguments)
{
	for (int i = 0; i < 20000; i++)
		nanoseconds(CLOCK_MONOTONIC);
}

static OPAQUE void in_kernel(char **arguments)
{
	char buffer[32768];

	for (int i = 0; i < 20; i++)
		if (getrandom(buffer, sizeof(buffer), 0) < 0)
			err(1, "getrandom");
}

static OPAQUE void *worker(void *unused)
{
	pthread_setname_np(pthread_self(), "worker");
	for (int i = 0; i < 100; i++)
		middle();
	return NULL;
}

static OPAQUE void threads(char **arguments)
{
	pthread_t thread;

	pthread_create(&thread, NULL, worker, NULL);
	pthread_join(thread, NULL);
}

static void *end_at_once(void *unused)
{
	return NULL;
}

static OPAQUE void brief_threads(char **arguments)
{
	pthread_t thread;

	pthread_create(&thread, NULL, end_at_once, NULL);
	pthread_join(thread, NULL);
}

static OPAQUE void handler(int number)
{
	middle();
	KEEP_FRAME();
}

/* With an argument, on a stack of its own. */
static OPAQUE void signalled(char **arguments)
{
	stack_t stack = { .ss_sp = malloc(65536), .ss_size = 65536 };
	struct sigaction action = { .sa_handler = handler,
				    .sa_flags = *arguments ? SA_ONSTACK : 0 };

	sigaltstack(&stack, NULL);
	sigaction(SIGUSR1, &action, NULL);
	raise(SIGUSR1);
	free(stack.ss_sp);
}

static OPAQUE void coroutine(char **arguments)
{
	ucontext_t caller, callee;

	getcontext(&callee);
	callee.uc_stack = (stack_t){ .ss_sp = malloc(1 << 20), .ss_size = 1 << 20 };
	callee.uc_link = &caller;
	makecontext(&callee, middle, 0);
	swapcontext(&caller, &callee);
	free(callee.uc_stack.ss_sp);
}

static OPAQUE void descend(long depth)
{
	if (depth > 1)
		descend(depth - 1);
	else
		leaf();
	KEEP_FRAME();
}

static OPAQUE void deep(char **arguments)
{
	descend(strtol(*arguments, NULL, 10));
	KEEP_FRAME();
}

/* The pages in the middle of this frame are never touched, and so are not in memory. */
static OPAQUE void sparse(char **arguments)
{
	char unused[100000];

	__asm__ volatile("" : : "r"(unused) : "memory");
	middle();
	KEEP_FRAME();
}

/* Its return address is for a while junk or, with an argument, the address of other code. */
static OPAQUE void smashed(char **arguments)
{
	volatile uintptr_t *slot = (uintptr_t *)__builtin_frame_address(0) + 1;
	uintptr_t saved[] = { slot[-1], slot[0] };

	slot[-1] = slot[0] = *arguments ? (uintptr_t)in_kernel + 1 : 0x4141414141414141;
	middle();
	slot[-1] = saved[0];
	slot[0] = saved[1];
}

static OPAQUE void run_plugin(const char *path)
{
	void *plugin = dlopen(path, RTLD_NOW);

	if (!plugin)
		errx(1, "%s", dlerror());
	for (int i = 0; i < 40; i++)
		((void (*)(void))dlsym(plugin, "plugin_entry"))();
	dlclose(plugin);
}

static OPAQUE void with_first(const char *path)
{
	run_plugin(path);
	spin(2);
}

static OPAQUE void with_second(const char *path)
{
	run_plugin(path);
	spin(3);
}

/* Loads two libraries in turn, which so get the same address. */
static OPAQUE void plugins(char **arguments)
{
	with_first(arguments[0]);
	with_second(arguments[1]);
}

static OPAQUE void *survivor(void *unused)
{
	for (struct control control = { 0 }; keep_going(&control);)
		middle();
	exit(0);
}

static OPAQUE void orphaned(char **arguments)
{
	pthread_t thread;

	pthread_create(&thread, NULL, survivor, NULL);
	pthread_exit(NULL);
}

/* Once the first request is done, becomes another program. */
static void replaced(struct control *control, char **arguments)
{
	while (keep_going(control) && (!control->requests || control->deadline))
		plain(NULL);
	execv(arguments[0], arguments);
	err(1, "%s", arguments[0]);
}

#define SCENARIO(name)      \
	{                   \
#name, name \
	}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(char **arguments);
	} scenarios[] = {
		SCENARIO(plain),	 SCENARIO(mangled), SCENARIO(in_vdso),
		SCENARIO(in_kernel),	 SCENARIO(threads), SCENARIO(signalled),
		SCENARIO(coroutine),	 SCENARIO(deep),    SCENARIO(sparse),
		SCENARIO(smashed),	 SCENARIO(plugins), SCENARIO(orphaned),
		SCENARIO(brief_threads),
	};
	struct control control = { 0 };

	if (argc > 2 && !strcmp(argv[1], "replaced"))
		replaced(&control, argv + 2);
	for (size_t i = 0; argc > 1 && i < sizeof(scenarios) / sizeof(*scenarios); i++) {
		if (strcmp(argv[1], scenarios[i].name) != 0)
			continue;
		do
			scenarios[i].run(argv + 2);
		while (keep_going(&control));
		return 0;
	}
	errx(2, "usage: native SCENARIO [ARGUMENT...]");
}
