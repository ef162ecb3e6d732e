#include "export/pyroscope_request.h"

#include <ctype.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "export/pyroscope_stacks.h"
#include "output/format.h"
#include "profile/merge.h"

#define MAX_STACKS 16000
/* Half of Pyroscope's default burst. A request over the burst is refused however often it comes. */
#define MAX_PLAIN_BYTES MIB

struct maker {
	struct profile *window;
	struct series_limit *series;
	uint64_t now;
	ARRAY(uint32_t) limited;     /* what each label set is sent as, plus one */
	struct intern services;	     /* as they are sent */
	ARRAY(uint32_t) part_counts; /* for each of those */
	struct pyroscope_requests requests;
};

struct pyroscope_request pyroscope_request_copy(const struct pyroscope_request *request)
{
	struct pyroscope_request copy = *request;

	copy.name = alloc_string(request->name);
	copy.body = proto_buffer_copy(proto_buffer_bytes(&request->body));
	return copy;
}

void pyroscope_request_deinit(struct pyroscope_request *request)
{
	free(request->name);
	proto_buffer_deinit(&request->body);
	*request = (struct pyroscope_request){ 0 };
}

void pyroscope_requests_deinit(struct pyroscope_requests *requests)
{
	for (EACH(request, &requests->all))
		pyroscope_request_deinit(request);
	array_free(&requests->all);
}

static const char *service_of(const struct profile *window, const struct stack *stack)
{
	const char *service = profile_label(window, stack, LABEL_SERVICE);

	return service ? service : "unknown";
}

static int compare_services(const void *left, const void *right, void *window)
{
	const struct stack *a = left, *b = right;
	int order =
		a->labels == b->labels ? 0 : strcmp(service_of(window, a), service_of(window, b));

	return order ? order : COMPARE(a->id, b->id);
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

static void encode(struct pyroscope_request *request, const struct profile *window,
		   const struct stack *stacks, size_t count)
{
	CLEANUP(profile_deinit) struct profile part;
	CLEANUP(profile_copier_deinit) struct profile_copier copier = { &part, window };

	profile_init(&part);
	profile_merge_header(&part, window);
	part.started = request->from;
	for (size_t i = 0; i < count; i++)
		profile_copy_stack(&copier, stacks[i]);
	proto_buffer_deinit(&request->body);
	request->body = pprof_encode(&part, &request->plain_size);
}

/* Returns whether any stack's labels have changed. */
static bool limit_series(struct maker *maker, struct stack *stacks, size_t count)
{
	bool has_changed = false;

	for (size_t i = 0; i < count; i++) {
		uint32_t *labels = &stacks[i].labels, *limited = array_at(&maker->limited, *labels);

		if (!*limited)
			*limited = 1 + series_limit_apply(maker->series, maker->window, *labels,
							  maker->now);
		has_changed |= *labels != *limited - 1;
		*labels = *limited - 1;
	}
	return has_changed;
}

/* Pyroscope keeps one profile of a series for each millisecond, and takes any other for a copy. */
static uint64_t next_start(struct maker *maker, const char *name)
{
	uint32_t service = intern_add(&maker->services, name, strcspn(name, "{"));
	uint32_t *parts = array_at(&maker->part_counts, service);

	return maker->window->started + (*parts)++ * MILLISECOND;
}

/* Adds one request for the stacks, or halves them until they fit. */
static void add_stacks(struct maker *maker, struct stack *stacks, size_t count)
{
	const struct profile *window = maker->window;
	struct pyroscope_request request = { .from = window->started, .plain_size = SIZE_MAX };

	if (count <= MAX_STACKS)
		encode(&request, window, stacks, count);
	if (count > 1 && request.plain_size > MAX_PLAIN_BYTES) {
		pyroscope_request_deinit(&request);
		add_stacks(maker, stacks, count / 2);
		add_stacks(maker, stacks + count / 2, count - count / 2);
		return;
	}

	bool has_changed = limit_series(maker, stacks, count);

	request.name = make_name(window, stacks, count);
	request.from = next_start(maker, request.name);
	request.until = request.from + window->duration;
	if (has_changed || request.from != window->started)
		encode(&request, window, stacks, count);
	*array_add(&maker->requests.all) = request;
}

struct pyroscope_requests pyroscope_requests_make(struct profile *window,
						  struct series_limit *series, uint64_t now)
{
	pyroscope_stacks_reduce(window);

	AUTO_FREE struct stack *stacks = profile_sort_stacks(window, compare_services, window);
	struct maker maker = { .window = window, .series = series, .now = now };
	size_t count = profile_stack_count(window);

	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && !strcmp(service_of(window, &stacks[first]),
					      service_of(window, &stacks[end])))
			end++;
		add_stacks(&maker, stacks + first, end - first);
	}
	array_free(&maker.limited);
	intern_deinit(&maker.services);
	array_free(&maker.part_counts);
	return maker.requests;
}
