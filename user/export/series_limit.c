#include "export/series_limit.h"

#include "base/log.h"
#include "base/macros.h"
#include "base/text.h"

/* Two that hash alike share a place, which costs one series more. */
struct series_place {
	uint32_t hash;
	uint64_t last_sent;
};

void series_limit_deinit(struct series_limit *limit)
{
	array_free(&limit->services.all);
	array_free(&limit->label_sets.all);
}

static bool take_place(struct series_places *places, size_t most, uint32_t hash, uint64_t now)
{
	struct series_place *place = NULL;

	for (size_t i = 0; i < places->all.count && !(place && place->hash == hash); i++) {
		struct series_place *other = &places->all.items[i];

		if (other->hash == hash || other->last_sent + SERIES_LIFETIME < now)
			place = other;
	}
	if (!place && places->all.count < most)
		place = array_add(&places->all);
	if (place)
		*place = (struct series_place){ .hash = hash, .last_sent = now };
	return place;
}

static uint32_t hash_name(const struct profile *window, uint32_t name)
{
	const char *text = profile_name(window, name);

	return intern_hash(text, strlen(text));
}

static bool admit_service(struct series_limit *limit, const struct profile *window,
			  uint32_t service, uint64_t now)
{
	if (take_place(&limit->services, SERIES_MAX_SERVICES, hash_name(window, service), now))
		return true;
	log_once(&limit->services.warned_full,
		 "over %d services are active, so further ones are pushed as '" SERIES_OTHER_SERVICE
		 "'; join some with --service-name-from",
		 SERIES_MAX_SERVICES);
	return false;
}

static bool admit_label_set(struct series_limit *limit, const struct profile *window,
			    const struct label *labels, size_t count, uint64_t now)
{
	uint32_t hashes[LABELS_MAX][2] = { 0 };

	for (size_t i = 0; i < count; i++) {
		hashes[i][0] = hash_name(window, labels[i].key);
		hashes[i][1] = hash_name(window, labels[i].value);
	}
	if (take_place(&limit->label_sets, SERIES_MAX_LABEL_SETS,
		       intern_hash(hashes, count * sizeof(*hashes)), now))
		return true;
	log_once(&limit->label_sets.warned_full,
		 "over %d sets of labels are active, so further ones are pushed without comm, "
		 "thread, app, cgroup and container_id; --out-dir keeps those",
		 SERIES_MAX_LABEL_SETS);
	return false;
}

static bool tells_processes_apart(const char *key)
{
	return text_is_any(
		key, LIST(LABEL_COMM, LABEL_THREAD, LABEL_APP, LABEL_CGROUP, LABEL_CONTAINER));
}

uint32_t series_limit_apply(struct series_limit *limit, struct profile *window, uint32_t labels,
			    uint64_t now)
{
	size_t count, kept_count = 0;
	const struct label *all = profile_labels(window, labels, &count);
	struct label kept[LABELS_MAX];
	bool keeps_service = true;

	for (size_t i = 0; i < count; i++) {
		struct label label = all[i];
		const char *key = profile_name(window, label.key);

		if (!strcmp(key, LABEL_SERVICE) &&
		    !admit_service(limit, window, label.value, now)) {
			label.value = profile_add_name(window, SERIES_OTHER_SERVICE);
			keeps_service = false;
		}
		if (!tells_processes_apart(key))
			kept[kept_count++] = label;
	}
	if (keeps_service && admit_label_set(limit, window, all, count, now))
		return labels;
	return profile_add_labels(window, kept, kept_count);
}
