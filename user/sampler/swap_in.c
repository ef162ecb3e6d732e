#include "sampler/swap_in.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/file.h"

#define MAX_PAGES 256

static void touch(struct swapped_page page)
{
	AUTO_CLOSE int memory = open(SHORT_PATH("/proc/%u/mem", page.tid), O_RDONLY | O_CLOEXEC);
	char byte;

	if (memory >= 0)
		file_read(memory, page.address, &byte, 1);
}

static void *run(void *context)
{
	struct swap_in *swap_in = context;

	worker_lock(&swap_in->worker);
	while (!swap_in->worker.is_stopping) {
		if (!swap_in->pages.count) {
			worker_wait(&swap_in->worker, UINT64_MAX);
			continue;
		}

		struct swapped_page page = swap_in->pages.items[--swap_in->pages.count];

		worker_unlock(&swap_in->worker);
		touch(page);
		worker_lock(&swap_in->worker);
	}
	worker_unlock(&swap_in->worker);
	return NULL;
}

void swap_in_request(struct swap_in *swap_in, const struct sample *sample)
{
	const struct sample_section *section = sample_section(sample, SECTION_SWAPPED_PAGES);
	const uint64_t *addresses = (const void *)section->bytes;

	if (!section->size ||
	    (!swap_in->worker.is_started && !worker_start(&swap_in->worker, run, swap_in, NULL)))
		return;
	worker_lock(&swap_in->worker);
	for (size_t i = 0; i < section->size / sizeof(*addresses); i++)
		if (swap_in->pages.count < MAX_PAGES)
			*array_add(&swap_in->pages) =
				(struct swapped_page){ addresses[i], sample->tid };
	worker_wake(&swap_in->worker);
	worker_unlock(&swap_in->worker);
}

void swap_in_deinit(struct swap_in *swap_in)
{
	worker_stop(&swap_in->worker);
	array_free(&swap_in->pages);
}
