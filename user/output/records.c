#include "output/records.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "output/escape.h"

/* Writes fields as JSON members, or as KEY=VALUE. */
struct line {
	FILE *out;
	bool as_json;
	bool is_empty;
};

static void put_key(struct line *line, const char *key)
{
	if (line->as_json)
		fprintf(line->out, "%s\"%s\":", line->is_empty ? "" : ",", key);
	else
		fprintf(line->out, " %s=", key);
	line->is_empty = false;
}

static void put_number(struct line *line, const char *key, uint64_t value)
{
	put_key(line, key);
	fprintf(line->out, "%" PRIu64, value);
}

static void put_address(struct line *line, const char *key, uint64_t value)
{
	put_key(line, key);
	fprintf(line->out, line->as_json ? "\"0x%" PRIx64 "\"" : "0x%" PRIx64, value);
}

static void put_text(struct line *line, const char *key, const char *text)
{
	put_key(line, key);
	if (line->as_json) {
		escape_json(line->out, text);
	} else {
		AUTO_FREE char *clean = text_clean(text);

		fputs(clean, line->out);
	}
}

static struct line begin(FILE *out, bool as_json, const char *type)
{
	fprintf(out, as_json ? "{\"type\":\"%s\"" : "%s", type);
	return (struct line){ out, as_json, false };
}

static void end(const struct line *line)
{
	fputs(line->as_json ? "}\n" : "\n", line->out);
}

void records_write_header(FILE *out, bool as_json, const struct jitdump_header *header)
{
	struct line line = begin(out, as_json, "header");

	put_number(&line, "magic", header->magic);
	put_number(&line, "version", header->version);
	put_number(&line, "total_size", header->total_size);
	put_number(&line, "elf_mach", header->elf_mach);
	put_number(&line, "pid", header->pid);
	put_number(&line, "timestamp", header->timestamp);
	put_number(&line, "flags", header->flags);
	end(&line);
}

static void put_load(struct line *line, const struct jitdump_load *load, const char *name)
{
	put_number(line, "pid", load->pid);
	put_number(line, "tid", load->tid);
	put_address(line, "vma", load->vma);
	put_address(line, "code_addr", load->code_addr);
	put_number(line, "code_size", load->code_size);
	put_number(line, "code_index", load->code_index);
	put_text(line, "name", name);
}

static void put_move(struct line *line, const struct jitdump_move *move)
{
	put_number(line, "pid", move->pid);
	put_number(line, "tid", move->tid);
	put_address(line, "vma", move->vma);
	put_address(line, "old_code_addr", move->old_code_addr);
	put_address(line, "new_code_addr", move->new_code_addr);
	put_number(line, "code_size", move->code_size);
	put_number(line, "code_index", move->code_index);
}

static void put_debug_info(struct line *line, const struct jit_record *record)
{
	struct jit_line_iterator lines = { .bytes = record->rest };
	FILE *out = line->out;

	put_address(line, "code_addr", record->debug_info.code_addr);
	put_number(line, "nr_entry", record->debug_info.nr_entry);
	fputs(line->as_json ? ",\"entries\":[" : "", out);
	for (uint64_t i = 0; i < record->debug_info.nr_entry && jit_line_next(&lines); i++) {
		struct line entry = { out, line->as_json, true };

		fputs(line->as_json ? (i ? ",{" : "{") : "\n   ", out);
		put_address(&entry, "code_addr", lines.entry.code_addr);
		put_number(&entry, "line", lines.entry.line);
		put_number(&entry, "discrim", lines.entry.discrim);
		put_text(&entry, "name", lines.file);
		fputs(line->as_json ? "}" : "", out);
	}
	fputs(line->as_json ? "]" : "", out);
}

static void put_unwinding_info(struct line *line, const struct jitdump_unwinding_info *info)
{
	put_number(line, "unwind_data_size", info->unwind_data_size);
	put_number(line, "eh_frame_hdr_size", info->eh_frame_hdr_size);
	put_number(line, "mapped_size", info->mapped_size);
}

void records_write(FILE *out, bool as_json, const struct jit_record *record)
{
	static const char *const types[] = {
		[JITDUMP_LOAD] = "load",
		[JITDUMP_MOVE] = "move",
		[JITDUMP_DEBUG_INFO] = "debug_info",
		[JITDUMP_CLOSE] = "close",
		[JITDUMP_UNWINDING_INFO] = "unwinding_info",
	};
	uint32_t id = record->prefix.id;
	struct line line = begin(out, as_json, id < ARRAY_SIZE(types) ? types[id] : "unknown");

	put_number(&line, "id", id);
	put_number(&line, "total_size", record->prefix.total_size);
	put_number(&line, "timestamp", record->prefix.timestamp);
	if (id == JITDUMP_LOAD)
		put_load(&line, &record->load, record->name);
	else if (id == JITDUMP_MOVE)
		put_move(&line, &record->move);
	else if (id == JITDUMP_DEBUG_INFO)
		put_debug_info(&line, record);
	else if (id == JITDUMP_UNWINDING_INFO)
		put_unwinding_info(&line, &record->unwinding_info);
	end(&line);
}
