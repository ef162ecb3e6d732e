#include "export/pyroscope_request.h"

#include <ctype.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "output/pprof.h"
#include "profile/merge.h"

/* Pyroscope's limits on a request, unless it is configured otherwise. */
#define MAX_STACKS 16000
#define MAX_PLAIN_BYTES (4 * MIB)

static void add_request(struct pyroscope_requests *requests, struct pyroscope_request request)
{
	request.name = alloc_string(request.name);
	*array_add(&requests->all) = request;
	requests->bytes += request.body.bytes.count;
}

struct pyroscope_requests pyroscope_requests_copy(const struct pyroscope_requests *requests)
{
	struct pyroscope_requests copies = { 0 };

	for (size_t i = 0; i < requests->all.count; i++) {
		struct pyroscope_request copy = requests->all.items[i];

		copy.body = proto_buffer_copy(proto_buffer_bytes(&copy.body));
		add_request(&copies, copy);
	}
	return copies;
}

void pyroscope_requests_deinit(struct pyroscope_requests *requests)
{
	for (size_t i = 0; i < requests->all.count; i++) {
		free(requests->all.items[i].name);
		proto_buffer_deinit(&requests->all.items[i].body);
	}
	array_free(&requests->all);
	requests->bytes = 0;
}

static const char *service_of(const struct profile *window, const struct stack *stack)
{
	const char *service = profile_label(window, stack, LABEL_SERVICE);

	return service ? service : "unknown";
}

/* Ties go by the numbers of the stacks, which storing keeps; it renumbers frames and labels. */
static int compare_services(const void *left, const void *right, void *window)
{
	uint32_t x = *(const uint32_t *)left, y = *(const uint32_t *)right;
	struct stack a = profile_stack(window, x), b = profile_stack(window, y);
	int order =
		a.labels == b.labels ? 0 : strcmp(service_of(window, &a), service_of(window, &b));

	return order ? order : COMPARE(x, y);
}

/* The caller frees the stacks. */
static struct stack *sort_by_service(const struct profile *window)
{
	uint32_t count = profile_stack_count(window);
	AUTO_FREE uint32_t *order = alloc_zeroed(count, sizeof(*order));
	struct stack *stacks = alloc_zeroed(count, sizeof(*stacks));

	for (uint32_t id = 0; id < count; id++)
		order[id] = id;
	qsort_r(order, count, sizeof(*order), compare_services, (void *)window);
	for (uint32_t i = 0; i < count; i++)
		stacks[i] = profile_stack(window, order[i]);
	return stacks;
}

/* A label that does not fit in the name travels only on the samples, where any value may. */
static bool fits_in_name(const struct profile *window, const struct stack *stacks, size_t count,
			 const char *key, const char *value)
{
	for (size_t i = 0; i < count; i++)
		if (profile_label(window, &stacks[i], key) != value)
			return false;
	return strcmp(key, LABEL_SERVICE) != 0 && !strpbrk(value, ",}");
}

static char *make_name(const struct profile *window, const struct stack *stacks, size_t count)
{
	size_t label_count, size, added = 0;
	const struct label *labels = profile_labels(window, stacks->labels, &label_count);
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
				  size_t count, size_t *plain_size)
{
	CLEANUP(profile_deinit) struct profile part;
	CLEANUP(profile_copier_deinit) struct profile_copier copier;

	profile_init(&part);
	profile_merge_header(&part, window);
	profile_copier_init(&copier, &part, window);
	for (size_t i = 0; i < count; i++)
		profile_copy_stack(&copier, stacks[i]);
	return pprof_encode(&part, plain_size);
}

/* Adds one request for the stacks, or halves them until they fit. */
static void add_stacks(struct pyroscope_requests *requests, const struct profile *window,
		       const struct stack *stacks, size_t count, char *name)
{
	struct pyroscope_request request = {
		.name = name,
		.from = window->started,
		.until = window->started + window->duration,
	};
	size_t plain_size = SIZE_MAX;

	if (count <= MAX_STACKS)
		request.body = encode(window, stacks, count, &plain_size);
	if (count == 1 || plain_size <= MAX_PLAIN_BYTES) {
		add_request(requests, request);
		return;
	}
	proto_buffer_deinit(&request.body);
	add_stacks(requests, window, stacks, count / 2, name);
	add_stacks(requests, window, stacks + count / 2, count - count / 2, name);
}

struct pyroscope_requests pyroscope_requests_make(const struct profile *window)
{
	AUTO_FREE struct stack *stacks = sort_by_service(window);
	size_t count = profile_stack_count(window);
	struct pyroscope_requests requests = { 0 };

	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && !strcmp(service_of(window, &stacks[first]),
					      service_of(window, &stacks[end])))
			end++;

		AUTO_FREE char *name = make_name(window, stacks + first, end - first);

		add_stacks(&requests, window, stacks + first, end - first, name);
	}
	return requests;
}
