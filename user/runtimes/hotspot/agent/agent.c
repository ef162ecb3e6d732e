/*
 * A JVMTI agent that writes a jitdump for HotSpot.
 *
 * Its option is a file to write, or a directory in which to make jit-PID.dump. Each loading is
 * on its own, so several readers can come and go without disturbing one another.
 */
#include <jvmti.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/macros.h"
#include "runtimes/hotspot/agent/gc_guard.h"
#include "runtimes/hotspot/agent/method.h"
#include "runtimes/hotspot/agent/sink.h"
#include "runtimes/hotspot/agent/thread.h"
#include "runtimes/hotspot/agent/unwind_info.h"

/* In microseconds, between tries at resuming. It doubles whenever a replay fills the disk again. */
#define SHORTEST_PAUSE 100000
#define LONGEST_PAUSE 60000000

/* Never freed: there is no telling when the last callback has returned. */
struct agent {
	JavaVM *vm;
	jvmtiEnv *jvmti;
	atomic_bool is_live; /* the JVM has started, and so can take in a thread */
	atomic_bool is_recovering;
	struct sink sink;
	struct code_cache code_cache;
	struct gc_guard guard;
};

static struct agent *agent_of(jvmtiEnv *jvmti)
{
	void *agent = NULL;

	(*jvmti)->GetEnvironmentLocalStorage(jvmti, &agent);
	return agent;
}

static void set_code_events(jvmtiEnv *jvmti, jvmtiEventMode mode)
{
	(*jvmti)->SetEventNotificationMode(jvmti, mode, JVMTI_EVENT_COMPILED_METHOD_LOAD, NULL);
	(*jvmti)->SetEventNotificationMode(jvmti, mode, JVMTI_EVENT_DYNAMIC_CODE_GENERATED, NULL);
}

static void replay(jvmtiEnv *jvmti)
{
	(*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
	(*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
}

/* Only a thread of the JVM's can ask for events. If we cannot become one, the loss goes on. */
static void replay_as_guest(struct agent *agent)
{
	JavaVMAttachArgs arguments = { .version = JNI_VERSION_1_6, .name = THREAD_NAME };
	JavaVM *vm = agent->vm;
	void *jni;

	if ((*vm)->AttachCurrentThreadAsDaemon(vm, &jni, &arguments) != JNI_OK) {
		sink_write(&agent->sink,
			   &(struct records){ .failed = true, .code_start = UINTPTR_MAX });
		return;
	}
	replay(agent->jvmti);
	(*vm)->DetachCurrentThread(vm);
}

/* Returns whether the dump is interrupted, and it falls to the caller to see to that. */
static bool claim_recovery(struct agent *agent)
{
	return agent->sink.state == SINK_INTERRUPTED &&
	       !atomic_exchange(&agent->is_recovering, true);
}

/* In a thread of its own, since a warm JVM may never raise another event. */
static void *recover(void *context)
{
	struct agent *agent = context;
	useconds_t pause = SHORTEST_PAUSE;

	do {
		usleep(pause);
		if (agent->is_live && sink_resume(&agent->sink)) {
			replay_as_guest(agent);
			pause = MIN(2 * pause, LONGEST_PAUSE);
		}
		agent->is_recovering = false;
	} while (claim_recovery(agent));
	return NULL;
}

/* Once nobody is reading, events about code stop. */
static void publish(struct agent *agent, struct records *records)
{
	sink_write(&agent->sink, records);
	if (claim_recovery(agent) && !thread_start(recover, agent))
		agent->is_recovering = false;
	if (agent->sink.state == SINK_CLOSED) {
		set_code_events(agent->jvmti, JVMTI_DISABLE);
		gc_guard_retire(&agent->guard);
	}
	records_deinit(records);
}

static void JNICALL on_collection(jvmtiEnv *jvmti)
{
	gc_guard_wait(&agent_of(jvmti)->guard);
}

static void JNICALL on_method(jvmtiEnv *jvmti, jmethodID method, jint size, const void *code,
			      jint map_length, const jvmtiAddrLocationMap *map,
			      const void *inlining)
{
	struct agent *agent = agent_of(jvmti);
	struct blob blob = code_cache_find(&agent->code_cache, code, true);
	struct records records = { 0 };
	char name[2048];

	(void)inlining;
	method_name(jvmti, method, blob.tier, name, sizeof(name));
	method_add_lines(&records, jvmti, method, code, map, map_length);
	unwind_info_add_compiled(&records, &blob, code, (size_t)size);
	records_add_load(&records, name, code, (size_t)size, true);
	publish(agent, &records);
}

/*
 * A replay also reports a stub that a compiler thread is still generating. Its end is then 0, and
 * the size is what remains of that subtraction in 32 bits. It gets another event once it is done.
 */
static bool is_unfinished(const void *code, jint size)
{
	return (uint32_t)(uintptr_t)code + (uint32_t)size == 0;
}

static void JNICALL on_stub(jvmtiEnv *jvmti, const char *name, const void *code, jint size)
{
	struct agent *agent = agent_of(jvmti);
	struct blob blob = code_cache_find(&agent->code_cache, code, false);
	struct records records = { 0 };

	if (size <= 0 || is_unfinished(code, size))
		return;
	if (!strcmp(name, "Interpreter"))
		unwind_info_add_interpreter(&records, (size_t)size);
	else
		unwind_info_add_compiled(&records, &blob, code, (size_t)size);
	records_add_load(&records, name, code, (size_t)size, false);
	publish(agent, &records);
}

static void go_live(jvmtiEnv *jvmti)
{
	agent_of(jvmti)->is_live = true;
	replay(jvmti);
}

/* Methods compiled while the JVM was starting have raised no events. */
static void JNICALL on_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
	(void)jni, (void)thread;
	go_live(jvmti);
}

/* JDK 9 and 10, which both give that version, can crash if they unload a class while we listen. */
static bool is_fragile(jvmtiEnv *jvmti)
{
	jint version = 0;

	(*jvmti)->GetVersionNumber(jvmti, &version);
	return (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR == 9;
}

static bool agent_init(struct agent *agent, JavaVM *vm)
{
	const jvmtiCapabilities capabilities = { .can_generate_compiled_method_load_events = 1,
						 .can_generate_garbage_collection_events = 1,
						 .can_get_line_numbers = 1,
						 .can_get_source_file_name = 1 };
	const jvmtiEventCallbacks callbacks = { .VMInit = on_start,
						.CompiledMethodLoad = on_method,
						.DynamicCodeGenerated = on_stub,
						.GarbageCollectionStart = on_collection };
	jvmtiEnv *jvmti;

	if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0) != JNI_OK)
		return false;
	if (is_fragile(jvmti) || (*jvmti)->AddCapabilities(jvmti, &capabilities) ||
	    (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof(callbacks)) ||
	    (*jvmti)->SetEnvironmentLocalStorage(jvmti, agent)) {
		(*jvmti)->DisposeEnvironment(jvmti);
		return false;
	}
	code_cache_init(&agent->code_cache, *jvmti);
	agent->vm = vm;
	agent->jvmti = jvmti;
	return true;
}

static void enable(jvmtiEnv *jvmti, jvmtiEvent event)
{
	(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, event, NULL);
}

static jvmtiEnv *start(JavaVM *vm, const char *place)
{
	struct agent *agent = calloc(1, sizeof(*agent));

	if (agent && place && agent_init(agent, vm)) {
		if (sink_open(&agent->sink, place)) {
			enable(agent->jvmti, JVMTI_EVENT_GARBAGE_COLLECTION_START);
			set_code_events(agent->jvmti, JVMTI_ENABLE);
			return agent->jvmti;
		}
		(*agent->jvmti)->DisposeEnvironment(agent->jvmti);
	}
	free(agent);
	return NULL;
}

/* Failing here would stop the JVM from starting, so a failure is not reported. */
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
	jvmtiEnv *jvmti = start(vm, options);

	(void)reserved;
	if (jvmti)
		enable(jvmti, JVMTI_EVENT_VM_INIT);
	return JNI_OK;
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved)
{
	jvmtiEnv *jvmti = start(vm, options);

	(void)reserved;
	if (jvmti)
		go_live(jvmti);
	return jvmti ? JNI_OK : JNI_ERR;
}
