#include "continuous/parcels.h"

#include <ctype.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "output/pprof.h"
#include "profile/merge.h"

void parcels_deinit(struct parcels *parcels)
{
	for (size_t i = 0; i < parcels->all.count; i++) {
		free(parcels->all.items[i].name);
		proto_buffer_deinit(&parcels->all.items[i].body);
	}
	array_free(&parcels->all);
}

static const struct frame *process_of(const struct profile *window, const struct stack *stack)
{
	return profile_frame(window, stack->frames[0]);
}

static const char *service_of(const struct profile *window, const struct stack *stack)
{
	const char *service = profile_label(window, process_of(window, stack), LABEL_SERVICE);

	return service ? service : "unknown";
}

static int compare_services(const void *left, const void *right, void *window)
{
	const struct stack *a = left, *b = right;
	int order = strcmp(service_of(window, a), service_of(window, b));

	if (!order)
		order = memcmp(a->frames, b->frames, MIN(a->depth, b->depth) * sizeof(uint32_t));
	return order ? order : COMPARE(a->depth, b->depth);
}

/* Others travel only on the samples, where any value is allowed. */
static bool fits_in_name(const struct profile *window, const struct stack *stacks, size_t count,
			 const char *key, const char *value)
{
	for (size_t i = 0; i < count; i++)
		if (profile_label(window, process_of(window, &stacks[i]), key) != value)
			return false;
	return strcmp(key, LABEL_SERVICE) != 0 && !strpbrk(value, ",}");
}

static char *make_name(const struct profile *window, const struct stack *stacks, size_t count)
{
	size_t label_count, size, added = 0;
	const struct label *labels =
		profile_labels(window, process_of(window, stacks)->labels, &label_count);
	char *name = NULL;
	FILE *out = open_memstream(&name, &size);

	if (!out)
		alloc_fail();
	for (const char *at = service_of(window, stacks); *at; at++)
		putc(isalnum((unsigned char)*at) || strchr("-./", *at) ? *at : '_', out);
	putc('{', out);
	for (size_t i = 0; i < label_count; i++) {
		const char *key = profile_name(window, labels[i].key),
			   *value = profile_name(window, labels[i].value);

		if (fits_in_name(window, stacks, count, key, value))
			fprintf(out, "%s%s=%s", added++ ? "," : "", key, value);
	}
	putc('}', out);
	fclose(out);
	return name;
}

static struct proto_buffer encode(const struct profile *window, const struct stack *stacks,
				  size_t count)
{
	CLEANUP(profile_deinit) struct profile part;
	CLEANUP(profile_copier_deinit) struct profile_copier copier;

	profile_init(&part);
	profile_merge_header(&part, window);
	profile_copier_init(&copier, &part, window);
	for (size_t i = 0; i < count; i++)
		profile_copy_stack(&copier, stacks[i]);
	return pprof_encode(&part);
}

static void pack(struct parcels *parcels, const struct profile *window, const struct stack *stacks,
		 size_t count, const char *name)
{
	struct proto_buffer plain = { 0 };

	if (count <= PARCEL_MAX_STACKS)
		plain = encode(window, stacks, count);
	if (count == 1 || (count <= PARCEL_MAX_STACKS && plain.bytes.count <= PARCEL_MAX_BYTES)) {
		*array_add(&parcels->all) =
			(struct parcel){ alloc_string(name), pprof_compress(plain) };
		return;
	}
	proto_buffer_deinit(&plain);
	pack(parcels, window, stacks, count / 2, name);
	pack(parcels, window, stacks + count / 2, count - count / 2, name);
}

struct parcels parcels_make(const struct profile *window)
{
	AUTO_FREE struct stack *stacks =
		profile_sort_stacks(window, compare_services, (void *)window);
	size_t count = profile_stack_count(window);
	struct parcels parcels = { 0 };

	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && !strcmp(service_of(window, &stacks[first]),
					      service_of(window, &stacks[end])))
			end++;

		AUTO_FREE char *name = make_name(window, stacks + first, end - first);

		pack(&parcels, window, stacks + first, end - first, name);
	}
	return parcels;
}
