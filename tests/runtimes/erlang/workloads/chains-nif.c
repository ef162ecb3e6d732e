/* The NIFs of chains.erl. It declares what it needs of their interface, so it needs no header. */
#include "control.h"

#define SMALL_ZERO 0xf
#define DIRTY_CPU 1
#define DIRTY_IO 2

struct nif {
	const char *name;
	unsigned arity;
	uint64_t (*function)(void);
	unsigned flags;
};

struct nif_entry {
	int major, minor;
	const char *module;
	int count;
	const struct nif *nifs;
	void *hooks[4];
	const char *variant;
	unsigned options;
};

OPAQUE static void nif_leaf(void)
{
	spin(1000000);
}

static uint64_t nif_spin(void)
{
	nif_leaf();
	KEEP_FRAME();
	return SMALL_ZERO;
}

static uint64_t nif_sleep(void)
{
	usleep(100000);
	return SMALL_ZERO;
}

const struct nif_entry *nif_init(void);

const struct nif_entry *nif_init(void)
{
	static const struct nif nifs[] = {
		{ "spin_here", 1, nif_spin },
		{ "spin_dirty", 1, nif_spin, DIRTY_CPU },
		{ "sleep_dirty", 1, nif_sleep, DIRTY_IO },
	};
	static const struct nif_entry entry = {
		2, 11, "chains", sizeof(nifs) / sizeof(*nifs), nifs, .variant = "beam.vanilla", 1
	};

	return &entry;
}
