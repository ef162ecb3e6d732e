#include "view/roles.h"

#include <regex.h>

#include "base/cleanup.h"
#include "base/text.h"

/* Generated code that is the runtime's own: V8's, HotSpot's, .NET's, PHP's and Erlang's. */
#define ROUTINES                                                                    \
	"^(Builtin:|BytecodeHandler:|Handler:|Stub(:|$)|RegExp([:.]|$)|wasm-to-js|" \
	"YarrJIT(:|$)|InlineCache:|Interpreter$|call_stub$|stub |JIT\\$\\$|\\$?global::)|IL_STUB"

/* A stack that has one of these is collecting. They lie near the root of that work. */
#define COLLECTORS                                                                               \
	"^(v8::internal::(Heap::(CollectGarbage|PerformGarbageCollection)|Scaveng|Sweeper::|"    \
	"(Minor)?Mark(Compact|Sweep)|(Concurrent|Incremental)Marking|PageEvacuationJob|"         \
	"PointersUpdatingJob)|"                                                                  \
	"(ConcurrentGCThread|GangWorker|WorkerThread|GCTaskThread)::run|"                        \
	"VM_(G1|Gen|Serial|Parallel|Shenandoah|Z)[A-Za-z]*::doit|(WKS|SVR)::gc_heap::(garbage_"  \
	"collect|gc_thread|bgc_thread)|"                                                         \
	"gc_collect_(main|region|with_callback)|_PyGC_Collect|_Py_RunGC|zend_gc_collect_cycles|" \
	"gc_(start|marks|sweep)$|erts_garbage_collect|i?jl_gc_collect|"                          \
	"runtime\\.(gcBgMarkWorker|gcAssistAlloc|bgsweep))"

#define COMPILERS                                                                              \
	"^(v8::internal::(compiler::|maglev::|baseline::|Compiler::|OptimizedCompilationJob)|" \
	"CompileBroker::|jitNativeCode|\\[libclrjit|_PyAST_Compile|_PyOptimizer_Optimize|"     \
	"compile_(file|string)$|zend_jit_(trace_hot_|op_array)|yjit::)"

/* What is named, or in no file, or in the C library, which is at the root of every stack. */
#define NOT_FILES "^([^[]|\\[(unknown|native frames|vdso|libc[.-]|libpthread|ld-)|.*\\.dll]$)"

/* Beyond `entry`, a name without `mark` is one of the runtime's routines or a builtin. */
static const struct {
	const char *entry;
	char mark;
} marked_languages[] = {
	{ .entry = "call_stub", .mark = '.' }, /* the JVM's methods have a class */
	{ .entry = "{main} ", .mark = ' ' },   /* PHP's functions have a file */
};

static void demote_unmarked(uint8_t *roles, const struct profile *profile,
			    const struct boxes *boxes)
{
	char *marks = alloc_zeroed(boxes->all.count, 1);
	bool has_any = false;

	for (size_t id = 0; id < boxes->all.count; id++)
		for (size_t i = 0; i < ARRAY_SIZE(marked_languages); i++)
			if (text_after(boxes->all.items[id].label, marked_languages[i].entry)) {
				marks[id] = marked_languages[i].mark;
				has_any = true;
			}
	for (uint32_t id = 0; has_any && id < profile_stack_count(profile); id++) {
		struct stack stack = profile_stack(profile, id);
		char mark = 0;

		for (size_t depth = 0; depth < stack.depth; depth++) {
			uint32_t box = stack_box(boxes, &stack, depth);

			if (marks[box])
				mark = marks[box];
			else if (mark && roles[box] == ROLE_LANGUAGE &&
				 !strchr(profile_name(profile, boxes->all.items[box].function),
					 mark))
				roles[box] = ROLE_NONE;
		}
	}
	free(marks);
}

static bool matches(const regex_t *pattern, const char *name)
{
	return !regexec(pattern, name, 0, NULL, 0);
}

static void find_stripped_runtimes(uint8_t *roles, const struct profile *profile,
				   const struct boxes *boxes, const bool *is_unnamed_file)
{
	for (uint32_t id = 0; id < profile_stack_count(profile); id++) {
		struct stack stack = profile_stack(profile, id);
		bool calls_language = false;

		for (size_t depth = stack.depth; depth--;) {
			uint32_t box = stack_box(boxes, &stack, depth);

			calls_language |= roles[box] == ROLE_LANGUAGE;
			if (calls_language && is_unnamed_file[box])
				roles[box] = ROLE_STRIPPED;
		}
	}
}

uint8_t *roles_find(const struct profile *profile, const struct boxes *boxes)
{
	uint8_t *roles = alloc_zeroed(boxes->all.count, 1);
	AUTO_FREE bool *is_unnamed_file = alloc_zeroed(boxes->all.count, sizeof(bool));
	regex_t routines, collectors, compilers, not_files;

	if (regcomp(&routines, ROUTINES, REG_EXTENDED | REG_NOSUB) ||
	    regcomp(&collectors, COLLECTORS, REG_EXTENDED | REG_NOSUB) ||
	    regcomp(&compilers, COMPILERS, REG_EXTENDED | REG_NOSUB) ||
	    regcomp(&not_files, NOT_FILES, REG_EXTENDED | REG_NOSUB))
		alloc_fail();
	for (size_t id = 0; id < boxes->all.count; id++) {
		const struct box *box = &boxes->all.items[id];
		const char *name = profile_name(profile, box->function);

		if (box->kind == FRAME_JIT && !matches(&routines, name))
			roles[id] = ROLE_LANGUAGE;
		else if (box->kind == FRAME_NATIVE && matches(&collectors, name))
			roles[id] = ROLE_COLLECTOR;
		else if (box->kind == FRAME_NATIVE && matches(&compilers, name))
			roles[id] = ROLE_COMPILER;
		else
			is_unnamed_file[id] =
				box->kind == FRAME_NATIVE && !matches(&not_files, name);
	}
	regfree(&routines);
	regfree(&collectors);
	regfree(&compilers);
	regfree(&not_files);
	demote_unmarked(roles, profile, boxes);
	find_stripped_runtimes(roles, profile, boxes, is_unnamed_file);
	return roles;
}
