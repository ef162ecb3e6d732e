#include "vm/code.h"

/* A search need not then touch the code, which has mostly left the CPU's cache. */
struct vm_code_place {
	uint64_t end;
	struct vm_code *code;
};

/* The index of the first code that ends after `address`. */
static size_t search(const struct vm_codes *codes, uint64_t address)
{
	return COUNT_LEADING(codes->sorted.count, i, codes->sorted.items[i].end <= address);
}

struct vm_code *vm_codes_find(const struct vm_codes *codes, uint64_t address)
{
	size_t index = search(codes, address);
	struct vm_code *code = index < codes->sorted.count ? codes->sorted.items[index].code : NULL;

	return code && code->start <= address ? code : NULL;
}

void vm_codes_add(struct vm_codes *codes, struct vm_code *code)
{
	size_t first = search(codes, code->start), end = first, count = codes->sorted.count;
	struct vm_code_place *items = array_reserve(&codes->sorted, count + 1);

	while (end < count && items[end].code->start < code->start + code->size)
		items[end++].code->is_displaced = true;
	memmove(items + first + 1, items + end, (count - end) * sizeof(*items));
	items[first] = (struct vm_code_place){ .end = code->start + code->size, .code = code };
	codes->sorted.count = first + 1 + count - end;
}
