#include "profile/protobuf.h"

enum wire_type {
	VARINT,
	FIXED_64,
	DELIMITED,
	FIXED_32 = 5
};

void proto_buffer_deinit(struct proto_buffer *buffer)
{
	array_free(&buffer->bytes);
}

struct proto_buffer proto_buffer_copy(struct cursor bytes)
{
	struct proto_buffer copy = { 0 };

	proto_put_raw(&copy, bytes.at, cursor_left(&bytes));
	return copy;
}

void proto_buffer_trim(struct proto_buffer *buffer)
{
	buffer->bytes.items = alloc_resize(buffer->bytes.items, buffer->bytes.count, 1);
	buffer->bytes.capacity = buffer->bytes.count;
}

void proto_put_raw(struct proto_buffer *buffer, const void *data, size_t size)
{
	array_reserve(&buffer->bytes, buffer->bytes.count + size);
	if (size)
		memcpy(buffer->bytes.items + buffer->bytes.count, data, size);
	buffer->bytes.count += size;
}

void proto_put_varint(struct proto_buffer *buffer, uint64_t value)
{
	for (; value > 0x7f; value >>= 7)
		*array_add(&buffer->bytes) = 0x80 | (value & 0x7f);
	*array_add(&buffer->bytes) = (uint8_t)value;
}

void proto_put_number(struct proto_buffer *buffer, unsigned field, uint64_t value)
{
	if (!value)
		return;
	proto_put_varint(buffer, field << 3 | VARINT);
	proto_put_varint(buffer, value);
}

void proto_put_bytes(struct proto_buffer *buffer, unsigned field, const void *data, size_t size)
{
	proto_put_varint(buffer, field << 3 | DELIMITED);
	proto_put_varint(buffer, size);
	proto_put_raw(buffer, data, size);
}

void proto_put_message(struct proto_buffer *buffer, unsigned field, struct proto_buffer *inner)
{
	proto_put_bytes(buffer, field, inner->bytes.items, inner->bytes.count);
	inner->bytes.count = 0;
}

bool proto_next(struct cursor *message, struct proto_field *field)
{
	if (!cursor_left(message))
		return false;

	uint64_t key = cursor_uleb(message), size = 0;
	const uint8_t *start = message->at;

	*field = (struct proto_field){ .number = key >> 3 };
	switch (key & 7) {
	case VARINT:
		field->value = cursor_uleb(message);
		size = (uint64_t)(message->at - start);
		break;
	case DELIMITED:
		size = cursor_uleb(message);
		start = cursor_take(message, size);
		break;
	case FIXED_64:
	case FIXED_32:
		cursor_take(message, (key & 7) == FIXED_64 ? 8 : 4);
		break;
	default:
		cursor_fail(message);
	}
	if (!field->number)
		cursor_fail(message);
	if (!message->failed)
		field->bytes = cursor_over(start, size);
	return !message->failed;
}
