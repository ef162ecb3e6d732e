#include "output/listing.h"

#include <capstone/capstone.h>
#include <inttypes.h>

#include "arch/instruction.h"
#include "base/cleanup.h"
#include "base/macros.h"
#include "base/text.h"

/* In an abridged listing, the bytes shown on each side of a sample. */
#define SURROUNDINGS 48
/* Where there is only source, the lines. */
#define SURROUNDING_LINES 3

struct lister {
	const struct profile *profile;
	const struct shown_names *names;
	const struct version *version;
	listing_visitor *visitor;
	void *context;
	enum listing_extent extent;
	bool is_skipping;
	csh capstone;
	cs_insn *
		instruction; /* NULL if there is nothing to disassemble, or nothing to do it with */
	/* The first of each that lies ahead. */
	size_t hit;
	size_t line;
	size_t target;
};

/* The next offset after `offset` at which a sample shows that an instruction starts. */
static uint32_t next_boundary(const struct lister *lister, uint32_t offset)
{
	const struct version *version = lister->version;
	uint32_t next = version->size;

	for (size_t i = lister->hit; i < version->hits.count; i++) {
		const struct version_hit *hit = &version->hits.items[i];
		/* A call is known by its last byte. */
		uint32_t start = hit->offset + !hit->self;

		if (start > offset) {
			next = MIN(next, start);
			break;
		}
	}
	return next;
}

static uint32_t show_bytes(const uint8_t *bytes, uint32_t count, char *out)
{
	out = stpcpy(out, ".byte");
	for (uint32_t i = 0; i < count; i++)
		out += sprintf(out, " %02x", bytes[i]);
	return count;
}

/* Returns the length. Data in the code can put a disassembler out of step until a sample. */
static uint32_t decode(struct lister *lister, uint32_t offset, char *out, size_t size)
{
	const uint8_t *start = lister->version->bytes + offset, *bytes = start;
	size_t room = next_boundary(lister, offset) - offset, left = room;
	uint64_t address = lister->version->address + offset;

	if (cs_disasm_iter(lister->capstone, &bytes, &left, &address, lister->instruction)) {
		snprintf(out, size, "%s%s%s", lister->instruction->mnemonic,
			 *lister->instruction->op_str ? " " : "", lister->instruction->op_str);
		return lister->instruction->size;
	}
	/* Capstone lacks the newest instructions, whose lengths we can still tell. */
	return show_bytes(start, (uint32_t)arch_instruction_length(cursor_over(start, room)), out);
}

/* Sums the hits below `end` into the row, and returns the first hit beyond. */
static size_t sum_hits(const struct lister *lister, uint32_t end, struct listing_row *row)
{
	const struct version *version = lister->version;
	size_t i = lister->hit;

	for (; i < version->hits.count && version->hits.items[i].offset < end; i++) {
		const struct version_hit *hit = &version->hits.items[i];

		row->self += hit->self;
		row->in_calls += hit->in_calls;
		/* What was seen beats what was logged, since calls get patched. */
		if (hit->in_calls && hit->callee && !row->is_source)
			row->remark = shown_name(lister->names, hit->callee);
	}
	return i;
}

static void list_source(struct lister *lister, uint32_t offset)
{
	const struct version *version = lister->version;
	const struct version_line *line = NULL;

	while (lister->line < version->lines.count &&
	       version->lines.items[lister->line].offset <= offset)
		line = &version->lines.items[lister->line++];
	if (!line || !line->line)
		return;

	AUTO_FREE char *place = alloc_printf(
		"%s:%u", text_basename(profile_name(lister->profile, line->file)), line->line);
	struct listing_row row = { true, offset, 0, 0, profile_name(lister->profile, line->text),
				   place };

	sum_hits(lister, lister->line < version->lines.count ? line[1].offset : version->size,
		 &row);
	lister->visitor(&row, lister->context);
}

static bool is_near_hit(const struct lister *lister, uint32_t offset)
{
	const struct version_hit *hits = lister->version->hits.items;
	uint32_t reach = lister->version->is_by_line ? SURROUNDING_LINES : SURROUNDINGS;

	return (lister->hit && offset <= hits[lister->hit - 1].offset + reach) ||
	       (lister->hit < lister->version->hits.count &&
		offset + reach >= hits[lister->hit].offset);
}

static bool is_listed(const struct lister *lister, uint32_t offset, uint32_t end)
{
	if (lister->extent == LISTING_SAMPLED)
		return sum_hits(lister, end, &(struct listing_row){ 0 }) != lister->hit;
	return lister->extent == LISTING_WHOLE || is_near_hit(lister, offset);
}

static uint32_t list_instruction(struct lister *lister, uint32_t offset)
{
	const struct version *version = lister->version;
	char text[256] = "?";
	struct listing_row row = { false, offset, 0, 0, text, "" };
	uint32_t end =
		offset + (lister->instruction ? decode(lister, offset, text, sizeof(text)) : 1);

	for (; lister->target < version->targets.count &&
	       version->targets.items[lister->target].offset < end;
	     lister->target++)
		if (version->targets.items[lister->target].offset == offset)
			row.remark = shown_name(lister->names,
						version->targets.items[lister->target].name);
	if (!is_listed(lister, offset, end)) {
		if (!lister->is_skipping)
			lister->visitor(&(struct listing_row){ false, offset, 0, 0, "…", "" },
					lister->context);
		lister->is_skipping = true;
		return end;
	}
	lister->is_skipping = false;
	list_source(lister, offset);
	lister->hit = sum_hits(lister, end, &row);
	lister->visitor(&row, lister->context);
	return end;
}

static void list_only_source(struct lister *lister)
{
	for (uint32_t offset = 0; offset < lister->version->size; offset++) {
		if (is_near_hit(lister, offset))
			list_source(lister, offset);
		lister->hit = sum_hits(lister, offset + 1, &(struct listing_row){ 0 });
	}
}

void listing_visit(const struct shown_names *names, const struct version *version,
		   enum listing_extent extent, listing_visitor *visitor, void *context)
{
	struct lister lister = { .profile = names->profile,
				 .names = names,
				 .version = version,
				 .visitor = visitor,
				 .context = context,
				 .extent = extent };

	if (version->is_by_line) {
		list_only_source(&lister);
		return;
	}
	if (!version->bytes ||
	    cs_open(ARCH_CAPSTONE_ARCH, ARCH_CAPSTONE_MODE, &lister.capstone) != CS_ERR_OK) {
		/* The samples still show where in the function the time goes. */
		while (lister.hit < version->hits.count)
			list_instruction(&lister, version->hits.items[lister.hit].offset);
		return;
	}
	lister.instruction = cs_malloc(lister.capstone);
	for (uint32_t offset = 0; offset < version->size;)
		offset = list_instruction(&lister, offset);
	cs_free(lister.instruction, 1);
	cs_close(&lister.capstone);
}

void listing_describe(const struct profile *profile, const struct version *version, char *out,
		      size_t size)
{
	char place[32] = "", calls[96] = "";

	/* Bytecode moves about. */
	if (version->address)
		snprintf(place, sizeof(place), " at 0x%" PRIx64, version->address);
	if (version->in_calls)
		snprintf(calls, sizeof(calls),
			 ", and %" PRIu64 " in its calls; rows are shares of the %" PRIu64,
			 version->in_calls, version->self + version->in_calls);
	snprintf(out, size, "%s%s%u %s%s: %" PRIu64 " samples, %.2f%% of all%s%s%s",
		 profile_name(profile, version->tier), version->tier ? ", " : "", version->size,
		 version->is_by_line ? "lines" : "bytes", place, version->self,
		 percent(version->self, profile->samples), calls, version->caveat ? ". " : "",
		 version->caveat ? version->caveat : "");
}
