#include "runtimes/dotnet/signature.h"

#include <inttypes.h>

#define CONVENTION_MASK 0x0f
#define IS_GENERIC 0x10
#define HAS_THIS 0x20
#define HAS_EXPLICIT_THIS 0x40
#define MOST_DIMENSIONS 32

enum element {
	ELEMENT_POINTER = 0x0f,
	ELEMENT_REFERENCE,
	ELEMENT_VALUE,
	ELEMENT_CLASS,
	ELEMENT_TYPE_PARAMETER,
	ELEMENT_ARRAY,
	ELEMENT_GENERIC,
	ELEMENT_FUNCTION = 0x1b,
	ELEMENT_VECTOR = 0x1d,
	ELEMENT_METHOD_PARAMETER,
	ELEMENT_REQUIRED_MODIFIER,
	ELEMENT_OPTIONAL_MODIFIER,
	/* The runtime's own signatures point straight to its records of types. */
	ELEMENT_LOADED,
	ELEMENT_LOADED_MODIFIER,
};

static const char *const primitives[] = {
	[0x01] = "void",	[0x02] = "bool",   [0x03] = "char",	[0x04] = "int8",
	[0x05] = "uint8",	[0x06] = "int16",  [0x07] = "uint16",	[0x08] = "int32",
	[0x09] = "uint32",	[0x0a] = "int64",  [0x0b] = "uint64",	[0x0c] = "float32",
	[0x0d] = "float64",	[0x0e] = "string", [0x16] = "typedref", [0x18] = "native int",
	[0x19] = "native uint", [0x1c] = "object",
};

static const char *const conventions[CONVENTION_MASK + 1] = {
	[1] = "unmanaged cdecl ",
	[2] = "unmanaged stdcall ",
	[3] = "unmanaged thiscall ",
	[4] = "unmanaged fastcall ",
	[5] = "vararg ",
	[9] = "unmanaged ",
};

static void write_element(struct dotnet_signature *signature);

static void write_number(struct dotnet_writer *out, const char *before, int64_t number)
{
	char text[32];

	snprintf(text, sizeof(text), "%s%" PRId64, before, number);
	dotnet_write(out, text);
}

static void write_scope_name(struct dotnet_signature *signature, const char *before,
			     enum dotnet_table table, uint32_t number, unsigned column)
{
	struct dotnet_row row;
	char name[DOTNET_NAME_SIZE];

	if (!dotnet_require(
		    signature->out,
		    dotnet_metadata_row(signature->metadata, table, number, &row) &&
			    dotnet_metadata_string(signature->metadata, row.columns[column], name)))
		return;
	dotnet_write(signature->out, before);
	dotnet_write(signature->out, name);
	dotnet_write(signature->out, "]");
}

/* The low two bits of a reference's scope say which table that is in. */
// NOLINTNEXTLINE(misc-no-recursion): the depth is bounded
static void write_reference(struct dotnet_signature *signature, uint32_t number)
{
	struct dotnet_writer *out = signature->out;
	struct dotnet_row row;

	if (!dotnet_require(out, out->depth < DOTNET_DEEPEST_TYPE &&
					 dotnet_metadata_row(signature->metadata, TABLE_TYPE_REF,
							     number, &row)))
		return;

	uint32_t table = row.columns[COLUMN_TYPE_REF_SCOPE] & 3,
		 scope = row.columns[COLUMN_TYPE_REF_SCOPE] >> 2;

	if (table == 1) {
		write_scope_name(signature, "[.module ", TABLE_MODULE_REF, scope, 0);
	} else if (table == 2) {
		write_scope_name(signature, "[", TABLE_ASSEMBLY_REF, scope,
				 COLUMN_ASSEMBLY_REF_NAME);
	} else if (table == 3) {
		out->depth++;
		write_reference(signature, scope);
		out->depth--;
		dotnet_write(out, "/");
	}
	dotnet_write_plain_name(out, signature->metadata, &row, false);
}

static void write_token(struct dotnet_signature *signature, uint32_t token)
{
	if ((token & 3) == 0)
		dotnet_write_nested_name(signature->out, signature->metadata, token >> 2, '/');
	else if (dotnet_require(signature->out, (token & 3) == 1))
		write_reference(signature, token >> 2);
}

static void write_loaded(struct dotnet_signature *signature, uint64_t type)
{
	struct dotnet_definition definition = dotnet_type_definition(signature->out, type);
	struct dotnet_row row;
	char address[32];

	if (!dotnet_require(signature->out,
			    definition.module &&
				    dotnet_metadata_row(&definition.module->metadata,
							TABLE_TYPE_DEF, definition.row, &row)))
		return;
	dotnet_write_plain_name(signature->out, &definition.module->metadata, &row, false);
	snprintf(address, sizeof(address), " /* MT: %#" PRIx64 " */", type);
	dotnet_write(signature->out, address);
}

static void write_list(struct dotnet_signature *signature, uint32_t count)
{
	for (uint32_t i = 0; i < count && !signature->out->failed; i++) {
		dotnet_write(signature->out, i ? "," : "");
		write_element(signature);
	}
}

static void write_bounds(struct dotnet_signature *signature)
{
	struct dotnet_writer *out = signature->out;
	struct cursor *blob = &signature->blob;
	uint32_t sizes[MOST_DIMENSIONS] = { 0 }, rank = dotnet_take_unsigned(blob);
	uint32_t size_count = dotnet_take_unsigned(blob);

	if (!dotnet_require(out, rank <= MOST_DIMENSIONS && size_count <= rank))
		return;
	for (uint32_t i = 0; i < size_count; i++)
		sizes[i] = dotnet_take_unsigned(blob);

	uint32_t start_count = dotnet_take_unsigned(blob);

	dotnet_write(out, rank == 1 && !size_count && !start_count ? "[..." : "[");
	for (uint32_t i = 0; i < rank && dotnet_require(out, start_count <= rank); i++) {
		int64_t start = i < start_count ? dotnet_take_signed(blob) : 0;

		dotnet_write(out, i ? "," : "");
		if (sizes[i] && !start) {
			write_number(out, "", sizes[i]);
		} else if (i < start_count) {
			write_number(out, "", start);
			if (sizes[i])
				write_number(out, "...", start + sizes[i] - 1);
			else
				dotnet_write(out, "...");
		}
	}
	dotnet_write(out, "]");
}

/* A modifier is stored before its type, and written after it. */
static void write_modified(struct dotnet_signature *signature, uint8_t kind)
{
	bool is_loaded = kind == ELEMENT_LOADED_MODIFIER;
	bool is_required =
		is_loaded ? cursor_u8(&signature->blob) : kind == ELEMENT_REQUIRED_MODIFIER;
	uint64_t type =
		is_loaded ? cursor_u64(&signature->blob) : dotnet_take_unsigned(&signature->blob);

	write_element(signature);
	dotnet_write(signature->out, is_required ? " modreq(" : " modopt(");
	if (is_loaded)
		write_loaded(signature, type);
	else
		write_token(signature, (uint32_t)type);
	dotnet_write(signature->out, ")");
}

static void write_compound(struct dotnet_signature *signature, uint8_t kind)
{
	struct dotnet_writer *out = signature->out;
	struct cursor *blob = &signature->blob;
	uint32_t count;

	switch (kind) {
	case ELEMENT_POINTER:
	case ELEMENT_REFERENCE:
	case ELEMENT_VECTOR:
		write_element(signature);
		dotnet_write(out, kind == ELEMENT_POINTER  ? "*"
				  : kind == ELEMENT_VECTOR ? "[]"
							   : "&");
		break;
	case ELEMENT_VALUE:
	case ELEMENT_CLASS:
		dotnet_write(out, kind == ELEMENT_CLASS ? "class " : "valuetype ");
		write_token(signature, dotnet_take_unsigned(blob));
		break;
	case ELEMENT_TYPE_PARAMETER:
	case ELEMENT_METHOD_PARAMETER:
		write_number(out, kind == ELEMENT_TYPE_PARAMETER ? "!" : "!!",
			     dotnet_take_unsigned(blob));
		break;
	case ELEMENT_ARRAY:
		write_element(signature);
		write_bounds(signature);
		break;
	case ELEMENT_GENERIC:
		write_element(signature);
		dotnet_write(out, "<");
		write_list(signature, dotnet_take_unsigned(blob));
		dotnet_write(out, ">");
		break;
	case ELEMENT_FUNCTION:
		dotnet_write(out, "method ");
		count = dotnet_write_result(signature);
		dotnet_write(out, "*");
		dotnet_write_parameters(signature, count);
		break;
	case ELEMENT_REQUIRED_MODIFIER:
	case ELEMENT_OPTIONAL_MODIFIER:
	case ELEMENT_LOADED_MODIFIER:
		write_modified(signature, kind);
		break;
	case ELEMENT_LOADED:
		write_loaded(signature, cursor_u64(blob));
		break;
	default:
		out->failed = true;
	}
}

static void write_element(struct dotnet_signature *signature)
{
	struct dotnet_writer *out = signature->out;
	uint8_t kind = cursor_u8(&signature->blob);

	if (kind < ARRAY_SIZE(primitives) && primitives[kind]) {
		dotnet_write(out, primitives[kind]);
	} else if (dotnet_require(out, out->depth < DOTNET_DEEPEST_TYPE)) {
		out->depth++;
		write_compound(signature, kind);
		out->depth--;
	}
	dotnet_require(out, !signature->blob.failed);
}

uint32_t dotnet_write_result(struct dotnet_signature *signature)
{
	uint8_t flags = cursor_u8(&signature->blob);

	if (flags & IS_GENERIC)
		dotnet_take_unsigned(&signature->blob);

	uint32_t count = dotnet_take_unsigned(&signature->blob);

	dotnet_write(signature->out, flags & HAS_THIS ? "instance " : "");
	dotnet_write(signature->out, flags & HAS_EXPLICIT_THIS ? "explicit " : "");
	dotnet_write(signature->out, conventions[flags & CONVENTION_MASK] ?: "");
	write_element(signature);
	dotnet_write(signature->out, " ");
	return count;
}

void dotnet_write_parameters(struct dotnet_signature *signature, uint32_t count)
{
	dotnet_write(signature->out, "(");
	write_list(signature, count);
	dotnet_write(signature->out, ")");
}
