#include "sampler/kernel_types.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/idmap.h"
#include "base/intern.h"

struct extraction {
	const char *strings;
	ARRAY(const struct btf_type *) types; /* the kernel's, by id */
	struct intern wanted;		      /* the names of structures and members */
	struct idmap copies;		      /* from the kernel's ids to ours */
	struct btf *out;
};

/* The bytes that follow a type; -1 for a kind that is newer than this code. */
static int trailer_size(const struct btf_type *type)
{
	switch (btf_kind(type)) {
	case BTF_KIND_INT:
	case BTF_KIND_VAR:
	case BTF_KIND_DECL_TAG:
		return sizeof(uint32_t);
	case BTF_KIND_ARRAY:
		return sizeof(struct btf_array);
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
		return btf_vlen(type) * sizeof(struct btf_member);
	case BTF_KIND_ENUM:
		return btf_vlen(type) * sizeof(struct btf_enum);
	case BTF_KIND_ENUM64:
		return btf_vlen(type) * sizeof(struct btf_enum64);
	case BTF_KIND_FUNC_PROTO:
		return btf_vlen(type) * sizeof(struct btf_param);
	case BTF_KIND_DATASEC:
		return btf_vlen(type) * sizeof(struct btf_var_secinfo);
	default:
		return btf_kind(type) <= BTF_KIND_ENUM64 ? 0 : -1;
	}
}

static bool index_types(struct extraction *extraction, const struct btf_header *header)
{
	const char *body = (const char *)header + header->hdr_len, *at = body + header->type_off;

	extraction->strings = body + header->str_off;
	*array_add(&extraction->types) = NULL; /* void */
	for (const char *end = at + header->type_len; at < end;) {
		const struct btf_type *type = *array_add(&extraction->types) = (const void *)at;

		if (trailer_size(type) < 0)
			return false;
		at += sizeof(*type) + (size_t)trailer_size(type);
	}
	return true;
}

static void list_wanted(struct intern *wanted, const struct btf *program)
{
	for (uint32_t id = 1; id < btf__type_cnt(program); id++) {
		const struct btf_type *type = btf__type_by_id(program, id);

		if (!btf_is_composite(type))
			continue;
		intern_add_string(wanted, btf__name_by_offset(program, type->name_off));
		for (unsigned i = 0; i < btf_vlen(type); i++)
			intern_add_string(wanted, btf__name_by_offset(
							  program, btf_members(type)[i].name_off));
	}
}

static bool is_wanted(const struct extraction *extraction, uint32_t name_offset)
{
	const char *name = extraction->strings + name_offset;

	return intern_find(&extraction->wanted, name, strlen(name)) != INTERN_NONE;
}

static int copy_type(struct extraction *extraction, uint32_t id);

/* A wanted member may be inside one that has no name. */
static int copy_composite(struct extraction *extraction, const struct btf_type *type)
{
	const struct btf_member *members = btf_members(type);
	AUTO_FREE int *copies = alloc_zeroed(btf_vlen(type), sizeof(*copies));

	for (unsigned i = 0; i < btf_vlen(type); i++)
		if (!members[i].name_off || is_wanted(extraction, members[i].name_off))
			copies[i] = copy_type(extraction, members[i].type);

	int id = (btf_is_struct(type) ? btf__add_struct : btf__add_union)(
		extraction->out, extraction->strings + type->name_off, type->size);

	for (unsigned i = 0; i < btf_vlen(type); i++)
		if (copies[i] > 0)
			btf__add_field(extraction->out, extraction->strings + members[i].name_off,
				       copies[i], btf_member_bit_offset(type, i),
				       btf_member_bitfield_size(type, i));
	return id;
}

/* Relocation goes by kind and size, so it needs neither typedefs nor what a pointer points to. */
static int add_copy(struct extraction *extraction, const struct btf_type *type)
{
	const char *name = extraction->strings + type->name_off;
	struct btf *out = extraction->out;

	if (btf_is_mod(type) || btf_is_typedef(type))
		return copy_type(extraction, type->type);
	if (btf_is_composite(type))
		return copy_composite(extraction, type);
	if (btf_is_int(type))
		return btf__add_int(out, name, type->size, btf_int_encoding(type));
	if (btf_is_any_enum(type))
		return btf__add_enum(out, name, type->size);
	if (!btf_is_array(type))
		return btf_is_ptr(type) ? btf__add_ptr(out, 0) : 0;

	int index = copy_type(extraction, btf_array(type)->index_type);
	int element = copy_type(extraction, btf_array(type)->type);

	return btf__add_array(out, index, element, btf_array(type)->nelems);
}

/* Returns the id of the copy; 0 or less if there can be none. */
static int copy_type(struct extraction *extraction, uint32_t id)
{
	intptr_t copy = (intptr_t)idmap_get(&extraction->copies, id);

	if (!copy && id && (copy = add_copy(extraction, extraction->types.items[id])))
		idmap_set(&extraction->copies, id, (void *)copy);
	return (int)copy;
}

static void extraction_deinit(struct extraction *extraction)
{
	array_free(&extraction->types);
	intern_deinit(&extraction->wanted);
	idmap_deinit(&extraction->copies);
	btf__free(extraction->out);
}

static bool extract(const struct btf_header *kernel, const struct btf *program, int out)
{
	CLEANUP(extraction_deinit) struct extraction extraction = { .out = btf__new_empty() };
	uint32_t size;

	errno = EPROTO;
	if (!extraction.out || kernel->magic != BTF_MAGIC || !index_types(&extraction, kernel))
		return false;
	list_wanted(&extraction.wanted, program);
	for (uint32_t id = 1; id < extraction.types.count; id++) {
		const struct btf_type *type = extraction.types.items[id];

		if (btf_is_composite(type) && type->name_off &&
		    is_wanted(&extraction, type->name_off))
			copy_type(&extraction, id);
	}

	const void *bytes = btf__raw_data(extraction.out, &size);

	return bytes && file_write(out, bytes, size);
}

/* Linux 6.16 and later let the file be mapped, which saves reading it a page at a time. */
static void *load(int fd, size_t size)
{
	void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes != MAP_FAILED)
		return bytes;
	bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
		     -1, 0);
	if (bytes == MAP_FAILED || file_read(fd, 0, bytes, size))
		return bytes;
	munmap(bytes, size);
	return MAP_FAILED;
}

bool kernel_types_write(const struct btf *program, int out, struct error *error)
{
	AUTO_CLOSE int fd = open(KERNEL_TYPES_PATH, O_RDONLY | O_CLOEXEC);
	struct stat status;
	void *kernel = fd < 0 || fstat(fd, &status) ? MAP_FAILED : load(fd, (size_t)status.st_size);
	bool is_written = kernel != MAP_FAILED && extract(kernel, program, out);

	if (!is_written)
		error_set(error, "cannot read the kernel's types in " KERNEL_TYPES_PATH ": %m; %s",
			  errno == EPROTO ? "use a newer jitprof" : "mount /sys");
	if (kernel != MAP_FAILED)
		munmap(kernel, (size_t)status.st_size);
	return is_written;
}
