#include "runtimes/hotspot/jvm.h"

#include "base/cleanup.h"
#include "base/text.h"

#define MOST_FLAGS 4096
#define LONGEST_SYMBOL 4096
/* Most symbols come whole with their length, in one read. */
#define USUAL_SYMBOL 256

bool hotspot_read_object(struct hotspot_jvm *jvm, uint64_t address, size_t size,
			 struct hotspot_object *object)
{
	*object = (struct hotspot_object){ 0 };
	return address && !(address % WORD_SIZE) &&
	       vm_read(jvm->memory, address, object->bytes, MIN(size, sizeof(object->bytes)));
}

uint64_t hotspot_read_number(struct hotspot_jvm *jvm, uint64_t address, size_t size)
{
	uint8_t bytes[WORD_SIZE];
	struct cursor number = cursor_over(bytes, vm_read_some(jvm->memory, address, bytes, size));

	return cursor_unsigned(&number, size);
}

/* Java writes a character beyond U+FFFF as two surrogates, of three bytes each. */
static void join_surrogates(char *text)
{
	char *out = text;

	for (const uint8_t *in = (uint8_t *)text; *in;) {
		if (in[0] != 0xed || (in[1] & 0xf0) != 0xa0 || !in[2] || in[3] != 0xed ||
		    (in[4] & 0xf0) != 0xb0 || !in[5]) {
			*out++ = (char)*in++;
			continue;
		}

		uint32_t character = 0x10000 + ((in[1] & 0xfu) << 16 | (in[2] & 0x3fu) << 10 |
						(in[4] & 0xfu) << 6 | (in[5] & 0x3fu));

		out += text_encode(character, out);
		in += 6;
	}
	*out = '\0';
}

char *hotspot_read_symbol(struct hotspot_jvm *jvm, uint64_t address)
{
	const struct hotspot_layout *layout = &jvm->layout;
	struct hotspot_object symbol = { 0 };
	size_t got = vm_read_some(jvm->memory, address, symbol.bytes, USUAL_SYMBOL);
	size_t length = hotspot_field(&symbol, layout->symbol_length, 2);

	if (!length || length > LONGEST_SYMBOL)
		return NULL;

	char *text = layout->symbol_body + length <= got
			     ? alloc_printf("%.*s", (int)length, symbol.bytes + layout->symbol_body)
			     : vm_read_copy(jvm->memory, address + layout->symbol_body, length);

	/* Java's encoding has no zero byte. */
	if (!text || strlen(text) != length) {
		free(text);
		return NULL;
	}
	join_surrogates(text);
	return text;
}

bool hotspot_read_flag(struct hotspot_jvm *jvm, const char *name, bool *value)
{
	const struct hotspot_layout *layout = &jvm->layout;
	uint64_t count = vm_read_word(jvm->memory, layout->flag_count);
	size_t size = MIN(count, MOST_FLAGS) * layout->sizeof_flag;
	AUTO_FREE uint8_t *flags =
		vm_read_copy(jvm->memory, vm_read_word(jvm->memory, layout->flags), size);
	char found[64];
	uint8_t byte;

	for (size_t at = 0; flags && at < size; at += layout->sizeof_flag) {
		struct cursor flag = cursor_over(flags + at, layout->sizeof_flag);

		hotspot_read_text(jvm->memory, hotspot_field_in(flag, layout->flag_name, WORD_SIZE),
				  found, sizeof(found));
		if (!strcmp(found, name) &&
		    vm_read(jvm->memory, hotspot_field_in(flag, layout->flag_value, WORD_SIZE),
			    &byte, 1)) {
			*value = byte;
			return true;
		}
	}
	return false;
}

/* Up to five digits in base 64, the lowest first. A byte of 192 or more says that more follow. */
uint32_t hotspot_next_number(const struct hotspot_jvm *jvm, struct cursor *stream)
{
	/* From JDK 20 no digit is written as a zero byte. No table says so. */
	uint32_t excluded = jvm->layout.release >= 20, number = 0;

	for (unsigned shift = 0; shift <= 24; shift += 6) {
		uint8_t byte = cursor_u8(stream);

		number += (byte - excluded) << shift;
		if (byte < 192)
			break;
	}
	return number;
}
