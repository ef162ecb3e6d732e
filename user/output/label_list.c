/* What `report --list-labels` prints: each label's values, with their samples. */
#include "base/cleanup.h"
#include "output/count_column.h"
#include "output/format.h"

struct label_total {
	const char *key;
	const char *value;
	uint64_t samples;
};

struct label_list {
	struct intern texts; /* a key, a NUL and a value */
	ARRAY(struct label_total) values;
};

static void count_label(struct label_list *list, const char *key, const char *value,
			uint64_t samples)
{
	if (!value)
		return;

	AUTO_FREE char *text = alloc_printf("%s=%s", key, value);
	size_t size = strlen(text), key_size = strlen(key);

	text[key_size] = '\0';

	uint32_t id = intern_add(&list->texts, text, size);
	const char *kept = intern_data(&list->texts, id);
	struct label_total *entry = array_at(&list->values, id);

	*entry = (struct label_total){ .key = kept,
				       .value = kept + key_size + 1,
				       .samples = entry->samples + samples };
}

static int compare_labels(const void *left, const void *right)
{
	const struct label_total *a = left, *b = right;
	int order = strcmp(a->key, b->key);

	if (order || a->samples == b->samples)
		return order ? order : strcmp(a->value, b->value);
	return COMPARE(b->samples, a->samples);
}

static void write_labels(FILE *out, const struct profile *profile)
{
	static const char *const others[] = { LABEL_COMM, LABEL_PID, LABEL_THREAD };
	char number[LABEL_NUMBER_SIZE];
	struct count_column column = count_column_make(profile);
	struct label_list list = { 0 };

	for (uint32_t id = 0; id < profile_stack_count(profile); id++) {
		struct stack stack = profile_stack(profile, id);
		size_t label_count;
		const struct label *labels = profile_labels(profile, stack.labels, &label_count);

		for (size_t i = 0; i < ARRAY_SIZE(others); i++)
			count_label(&list, others[i],
				    profile_label_text(profile, &stack, others[i], number),
				    stack.samples);
		for (size_t i = 0; i < label_count; i++)
			if (strcmp(profile_name(profile, labels[i].key), LABEL_THREAD) != 0)
				count_label(&list, profile_name(profile, labels[i].key),
					    profile_name(profile, labels[i].value), stack.samples);
	}
	array_sort(&list.values, compare_labels);
	for (size_t i = 0; i < list.values.count; i++)
		count_column_fit(&column, list.values.items[i].samples);
	fprintf(out, "%7s %*s  %s\n", "SHARE", column.width, column.heading, "LABEL");
	for (size_t i = 0; i < list.values.count; i++) {
		const struct label_total *value = &list.values.items[i];

		fprintf(out, "%6.2f%% ", percent(value->samples, profile->samples));
		count_column_write(out, &column, value->samples);
		fprintf(out, "  %s=%s\n", value->key, value->value);
	}
	array_free(&list.values);
	intern_deinit(&list.texts);
}

const struct format format_labels = {
	.name = "the list of labels",
	.write = write_labels,
	.flags = FORMAT_SHOWS_LABELS,
};
