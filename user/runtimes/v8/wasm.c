#include "runtimes/v8/wasm.h"

#include "base/cleanup.h"

/* They are searched in order, so each counts for enough to keep them few. */
#define CHARGE (2 * KIB)

void v8_wasm_clear(struct v8_wasm *wasm)
{
	for (size_t i = 0; i < wasm->all.count; i++) {
		free(wasm->all.items[i]->name);
		free(wasm->all.items[i]);
	}
	array_free(&wasm->all);
	wasm->bytes = 0;
}

static const struct v8_wasm_function *recall(const struct v8_wasm *wasm, uint64_t address)
{
	struct v8_wasm_code now;

	for (size_t i = wasm->all.count; i-- > 0;) {
		const struct v8_wasm_code *code = &wasm->all.items[i]->code;

		if (address - code->start >= code->size)
			continue;

		/* What cannot be read has gone with its process, and so has not been replaced. */
		bool is_replaced = v8_wasm_code_read(wasm->functions->heap, code->record, &now) &&
				   (now.module != code->module || now.start != code->start ||
				    now.size != code->size || now.index != code->index);

		return is_replaced ? NULL : wasm->all.items[i];
	}
	return NULL;
}

static char *read_name(struct v8_heap *heap, const struct v8_wasm_code *code)
{
	AUTO_FREE char *name = v8_wasm_function_name(heap, code->module, (uint32_t)code->index);
	const char *tier = code->is_optimised ? "turbofan" : "liftoff";

	return name ? alloc_printf("%s-%d-%s", name, code->index, tier)
		    : alloc_printf("wasm-function[%d]-%d-%s", code->index, code->index, tier);
}

const struct v8_wasm_function *v8_wasm_find(struct v8_wasm *wasm, uint64_t instance,
					    uint64_t address)
{
	const struct v8_wasm_function *known = recall(wasm, address);
	struct v8_heap *heap = wasm->functions->heap;
	struct v8_wasm_function function;

	if (known)
		return known;
	if (instance)
		wasm->module = v8_wasm_module_of(heap, instance);
	if (!wasm->module || !v8_wasm_code_find(heap, wasm->module, address, &function.code))
		return NULL;
	function.serial = ++wasm->functions->serials;
	/* Jump tables are no function's. */
	function.name =
		function.code.index < 0 ? alloc_string("wasm") : read_name(heap, &function.code);
	wasm->bytes += CHARGE;
	return *array_add(&wasm->all) = alloc_copy(&function, sizeof(function));
}
