/*
 * Loads the agent into a running JVM.
 *
 * A JVM opens its attach socket when it gets SIGQUIT and finds a trigger file. One that is not
 * ready for that signal dies of it, or prints a thread dump, so most of this is making sure.
 * So does one that has its socket already, which is why jitprofs take turns by switch_lock().
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/intern.h"
#include "base/macros.h"
#include "base/text.h"
#include "runtime/channel.h"
#include "runtimes/hotspot/jvm.h"
#include "runtimes/hotspot/runtime.h"

#define OR_LAUNCH "restart it under jitprof: sudo jitprof --only-dumps -- COMMAND"
#define SOCKET_POLL (5 * MILLISECOND)

struct session {
	int dump; /* the agent writes for as long as we hold a lock on this */
};

/* A file of ours in one of the target's directories. It is removed on leaving scope. */
struct guest_file {
	const struct rights *rights;
	int directory;
	int fd;
	char path[96];
};

static void guest_file_remove(struct guest_file *file)
{
	SAVED_RIGHTS(saved);

	if (file->fd >= 0 && rights_assume(file->rights, &saved))
		unlinkat(file->directory, text_basename(file->path), 0);
	cleanup_fd(&file->fd);
	cleanup_fd(&file->directory);
}

/* As the target's user: the JVM checks the owner, and a container's /tmp may not know root. */
static bool guest_file_create(struct guest_file *file, const struct proc *proc,
			      const char *directory, const char *name)
{
	SAVED_RIGHTS(saved);

	snprintf(file->path, sizeof(file->path), "%s/%s", directory, name);
	file->rights = &proc->rights;
	file->directory = switch_resolve(proc, directory, O_DIRECTORY);
	if (rights_assume(&proc->rights, &saved)) {
		unlinkat(file->directory, name, 0);
		file->fd =
			openat(file->directory, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	}
	return file->fd >= 0;
}

/* As the target's user, whose quota it is. */
static bool guest_file_write(const struct guest_file *file, const void *data, size_t size)
{
	SAVED_RIGHTS(saved);

	return rights_assume(file->rights, &saved) && file_write(file->fd, data, size);
}

#define GUEST_FILE(name) \
	CLEANUP(guest_file_remove) struct guest_file name = { .directory = -1, .fd = -1 }

static struct hotspot_layout survey(const struct switch_target *target)
{
	struct vm_memory memory = vm_memory_of_process(target->proc);
	uint64_t exports[EXPORT_COUNT] = { 0 };
	struct hotspot_layout layout;

	for (size_t i = 0; i < EXPORT_COUNT; i++)
		target->find_variable(target, "libjvm.so", hotspot_export_names[i], &exports[i]);
	hotspot_layout_survey(&layout, &memory, exports);
	return layout;
}

static bool read_flag(const struct switch_target *target, const char *name, bool *value)
{
	struct vm_memory memory = vm_memory_of_process(target->proc);
	struct hotspot_jvm jvm = { .memory = &memory, .layout = survey(target) };

	return hotspot_read_flag(&jvm, name, value);
}

static int find_socket(const struct proc *proc)
{
	char path[32];

	snprintf(path, sizeof(path), "/tmp/.java_pid%d", proc->inner_pid);
	return switch_resolve(proc, path, O_NOFOLLOW);
}

static int connect_to_jvm(const struct proc *proc)
{
	AUTO_CLOSE int socket = find_socket(proc);

	return channel_connect(proc, socket);
}

/* The kernel keeps 15 characters of a name. JDK 26 leaves out the middle, and others the end. */
static bool has_thread(const struct proc *proc, const char *name)
{
	char start[16], ends[16];

	snprintf(start, sizeof(start), "%.15s", name);
	snprintf(ends, sizeof(ends), "%.7s..%.6s", name, name + strlen(name) - 6);
	return proc_has_thread(proc, start) || proc_has_thread(proc, ends);
}

static bool is_listening(const struct proc *proc)
{
	AUTO_CLOSE int socket = find_socket(proc);

	return socket >= 0 && has_thread(proc, "Attach Listener");
}

static bool is_ready_for_signal(const struct proc *proc)
{
	return (proc->caught_signals & 1ULL << (SIGQUIT - 1)) &&
	       has_thread(proc, "Signal Dispatcher");
}

/*
 * A JVM answers on its socket before it can take an agent. The thread that sends its management
 * notifications starts only once it can. Until JDK 14 there is none, and the thread for periodic
 * tasks starts last.
 */
static bool has_started(const struct switch_target *target)
{
	bool is_separate;

	if (!has_thread(target->proc, "Service Thread"))
		return false;
	if (has_thread(target->proc, "Notification Thread"))
		return true;
	if (!read_flag(target, "UseNotificationThread", &is_separate))
		is_separate = survey(target).has_notifier;
	return !is_separate && has_thread(target->proc, "VM Periodic Task Thread");
}

/* Early builds of JDK 8 never name their threads, and so never seem to have started. */
static const char *explain_unstarted(const struct switch_target *target)
{
	if (survey(target).has_old_flags && !has_thread(target->proc, "VM Thread"))
		return "its JVM has not named its threads, so a signal might harm it; " OR_LAUNCH;
	return SWITCH_UNSTARTED;
}

/* Only JDK 9 and 10 have both the old flags and several code heaps. */
static bool is_harmed_by_agent(const struct switch_target *target)
{
	struct hotspot_layout layout = survey(target);

	return layout.has_old_flags && layout.code_heaps;
}

static enum switch_state check(const struct switch_target *target, struct error *error)
{
	struct cursor agent = hotspot_agent();
	struct proc *proc = target->proc;
	bool is_disabled, ignores_signals;

	if (target->has_dump)
		return SWITCH_USERS;
	if (!cursor_left(&agent))
		return switch_refuse(SWITCH_IMPOSSIBLE, error, HOTSPOT_NO_AGENT);
	if (!proc_refresh(proc) || proc->is_stopped)
		return switch_refuse(SWITCH_STARTING, error, SWITCH_STOPPED);
	if (!has_started(target))
		return switch_refuse(SWITCH_STARTING, error, explain_unstarted(target));
	if (is_harmed_by_agent(target))
		return switch_refuse(
			SWITCH_IMPOSSIBLE, error,
			"the agent can crash JDK 9 and 10 as they unload classes; leave "
			"out --only-dumps, or use a later JDK");
	if (!read_flag(target, "DisableAttachMechanism", &is_disabled) ||
	    !read_flag(target, "ReduceSignalUsage", &ignores_signals))
		return switch_refuse(
			SWITCH_IMPOSSIBLE, error,
			"its JVM's flags cannot be read, so a signal might harm it; " OR_LAUNCH);
	if (is_disabled)
		return switch_refuse(SWITCH_IMPOSSIBLE, error,
				     "it runs with -XX:+DisableAttachMechanism; " OR_LAUNCH);
	if (is_listening(proc) || (!ignores_signals && is_ready_for_signal(proc)))
		return SWITCH_OFF;
	return switch_refuse(
		SWITCH_STARTING, error,
		"it has no attach socket and does not catch SIGQUIT, as with -Xrs; " OR_LAUNCH);
}

/* Through its /proc directory, which cannot come to mean another process as a pid can. */
static bool send_quit(const struct proc *proc)
{
	AUTO_CLOSE int fd = openat(proc->leader, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return !syscall(SYS_pidfd_send_signal, fd, SIGQUIT, NULL, 0);
}

static int wake_listener(const struct switch_target *target, struct error *error)
{
	const struct proc *proc = target->proc;
	bool ignores_signals;
	GUEST_FILE(trigger);
	char name[32];

	snprintf(name, sizeof(name), ".attach_pid%d", proc->inner_pid);
	if (!read_flag(target, "ReduceSignalUsage", &ignores_signals) || ignores_signals ||
	    !is_ready_for_signal(proc)) {
		error_set(error, "its attach socket does not answer; " OR_LAUNCH);
		return -1;
	}
	if (!guest_file_create(&trigger, proc, "/tmp", name) || !send_quit(proc)) {
		error_set(error, "cannot ask it to listen through %s: %m; give it a writable /tmp",
			  trigger.path);
		return -1;
	}
	for (uint64_t waited = 0; waited < CHANNEL_TIMEOUT_SECONDS * SECOND;
	     waited += SOCKET_POLL) {
		int fd = connect_to_jvm(proc);

		if (fd >= 0)
			return fd;
		nanosleep(&(struct timespec){ .tv_nsec = SOCKET_POLL }, NULL);
	}
	/* The signal may yet be handled, and without the trigger it would print a thread dump. */
	cleanup_fd(&trigger.fd);
	error_set(error, "it opened no attach socket within %d s; try again when it is less busy",
		  CHANNEL_TIMEOUT_SECONDS);
	return -1;
}

/* The same path every time, so that the JVM finds the library already loaded. */
static bool plant_agent(struct guest_file *library, const struct proc *proc, struct error *error)
{
	static const char *const places[] = { "/tmp", "/var/tmp", "/dev/shm" };
	struct cursor agent = hotspot_agent();
	size_t size = cursor_left(&agent);
	char name[64];

	snprintf(name, sizeof(name), ".jitprof-agent-%08x-%d.so", intern_hash(agent.at, size),
		 proc->inner_pid);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (guest_file_create(library, proc, places[i], name) &&
		    file_system_runs_code(library->fd) && guest_file_write(library, agent.at, size))
			return true;
		guest_file_remove(library);
	}
	return error_fail(error,
			  "none of its /tmp, /var/tmp and /dev/shm can hold the agent; mount "
			  "one writable and without noexec");
}

static bool load_agent(struct proc *proc, int channel, const char *library, const char *dump,
		       struct error *error)
{
	char request[256], reply[512] = "";
	int size = snprintf(request, sizeof(request), "1%cload%c%s%ctrue%c%s", 0, 0, library, 0, 0,
			    dump);

	if (channel_exchange(proc, channel, request, (size_t)size + 1, reply, sizeof(reply) - 1) <
	    0)
		return error_fail(error, "its attach socket failed: %m; try again");
	/* The status of the request, then that of the agent. */
	if (!strcmp(reply, "0\nreturn code: 0\n") || !strcmp(reply, "0\n0\n"))
		return true;
	return error_fail(error, "it did not start the agent (%s); " OR_LAUNCH,
			  reply + strspn(reply, "-0123456789\n"));
}

static void *turn_on(const struct switch_target *target, int *dump, struct error *error)
{
	const struct proc *proc = target->proc;
	GUEST_FILE(library);
	GUEST_FILE(output);
	char name[64];

	/* Not named as dumps are, so that no other jitprof takes it for the user's. */
	snprintf(name, sizeof(name), ".jitprof-%d-%d", proc->inner_pid, getpid());
	if (!guest_file_create(&output, proc, "/tmp", name) ||
	    flock(output.fd, LOCK_SH | LOCK_NB)) {
		error_set(error, "cannot create %s: %m; give it a writable /tmp", output.path);
		return NULL;
	}
	if (!plant_agent(&library, proc, error))
		return NULL;

	AUTO_CLOSE int channel = connect_to_jvm(proc);

	if (channel < 0)
		channel = wake_listener(target, error);
	if (channel < 0 || !load_agent(target->proc, channel, library.path, output.path, error))
		return NULL;

	struct session *session = alloc_one(struct session);

	session->dump = fcntl(output.fd, F_DUPFD_CLOEXEC, 0);
	*dump = fcntl(output.fd, F_DUPFD_CLOEXEC, 0);
	return session;
}

static bool turn_off(void *context, struct proc *proc, struct error *error)
{
	struct session *session = context;

	(void)proc, (void)error;
	flock(session->dump, LOCK_UN);
	close(session->dump);
	free(session);
	return true;
}

const struct late_switch hotspot_switch = {
	.method = "an agent",
	.check = check,
	.turn_on = turn_on,
	.turn_off = turn_off,
};
