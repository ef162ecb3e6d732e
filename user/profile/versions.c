#include "profile/versions.h"

#include "base/cleanup.h"
#include "base/macros.h"

#define HOT_PERCENT 0.5

void version_destroy(struct version *version)
{
	free(version->bytes);
	array_free(&version->hits);
	array_free(&version->lines);
	array_free(&version->targets);
	free(version);
}

void versions_destroy(struct versions *versions)
{
	if (!versions)
		return;
	for (size_t i = 0; i < versions->all.count; i++)
		version_destroy(versions->all.items[i]);
	array_free(&versions->all);
	free(versions);
}

static struct version_hit *hit_at(struct version *version, uint32_t offset)
{
	size_t before =
		COUNT_LEADING(version->hits.count, i, version->hits.items[i].offset < offset);

	if (before < version->hits.count && version->hits.items[before].offset == offset)
		return &version->hits.items[before];
	(void)array_add(&version->hits);

	struct version_hit *hit = &version->hits.items[before];

	memmove(hit + 1, hit, (version->hits.count - 1 - before) * sizeof(*hit));
	*hit = (struct version_hit){ .offset = offset, .callee = CALLEE_NONE };
	return hit;
}

void version_count(struct version *version, uint32_t offset, uint32_t callee, uint64_t weight)
{
	struct version_hit *hit = hit_at(version, offset);

	if (callee == CALLEE_NONE) {
		hit->self += weight;
		version->self += weight;
		return;
	}
	hit->callee = !hit->in_calls || hit->callee == callee ? callee : 0;
	hit->in_calls += weight;
	version->in_calls += weight;
}

static int compare_versions(const void *left, const void *right, void *context)
{
	const struct version *a = *(struct version *const *)left,
			     *b = *(struct version *const *)right;
	const uint64_t *self_by_name = context;

	if (self_by_name[a->function] != self_by_name[b->function])
		return COMPARE(self_by_name[b->function], self_by_name[a->function]);
	if (a->function != b->function)
		return COMPARE(a->function, b->function);
	return a->self != b->self ? COMPARE(b->self, a->self) : COMPARE(b->in_calls, a->in_calls);
}

void versions_rank(struct versions *versions, uint64_t samples)
{
	struct version **all = array_reserve(&versions->all, 1);
	size_t names = 0;

	for (size_t i = 0; i < versions->all.count; i++)
		names = MAX(names, all[i]->function);

	AUTO_FREE uint64_t *self_by_name = alloc_zeroed(names + 1, sizeof(uint64_t));

	for (size_t i = 0; i < versions->all.count; i++)
		self_by_name[all[i]->function] += all[i]->self;
	qsort_r(all, versions->all.count, sizeof(*all), compare_versions, self_by_name);
	for (size_t i = 0; i < versions->all.count; i++) {
		all[i]->rank =
			i ? all[i - 1]->rank + (all[i]->function != all[i - 1]->function) : 0;
		all[i]->is_hot = percent(self_by_name[all[i]->function], samples) >= HOT_PERCENT;
	}
}
