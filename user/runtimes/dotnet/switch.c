#include <fcntl.h>
#include <sys/file.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"
#include "proc/files.h"
#include "proc/strings.h"
#include "runtime/channel.h"
#include "runtimes/dotnet/runtime.h"

#define COMMAND_SET_PROCESS 4
#define COMMAND_ENABLE 5
#define COMMAND_DISABLE 6
#define DUMP_AND_MAP 1
#define RESTART "restart it with DOTNET_PerfMapEnabled=1"
#define EXIT_PATIENCE (2 * SECOND)
#define EXIT_POLL (10 * MILLISECOND)
#define ASIDE ".before-jitprof"
/*
 * Marks a file as of jitprof's making, so that a later jitprof can finish what a killed one began.
 * Each that is using the map holds a shared lock on it, and the last to leave switches off.
 */
#define OUR_MARK SWITCH_OUR_MARK

struct message {
	char magic[14];
	uint16_t size;
	uint8_t command_set;
	uint8_t command;
	uint16_t reserved;
	uint32_t value; /* absent from the request to disable */
};

enum {
	DUMP,
	MAP
};

static const struct {
	const char *prefix;
	const char *suffix;
} outputs[] = { { "jit-", ".dump" }, { "perf-", ".map" }, { "perfinfo-", ".map" } };

struct session {
	int directory;
	char names[ARRAY_SIZE(outputs)][40];
	int lock; /* the map, since a dump can die and be closed */
};

static int open_directory(const struct proc *proc, const char *variable)
{
	CLEANUP(proc_strings_deinit)
	struct proc_strings environment = proc_read_strings(proc, "environ");
	const char *path = proc_strings_get(&environment, variable);

	return switch_resolve(proc, path && *path ? path : "/tmp", O_DIRECTORY);
}

/* The name ends with the start time as the process saw it, which a time namespace shifts. */
static int find_socket(const struct proc *proc, bool connects)
{
	AUTO_CLOSE int handle = open_directory(proc, "TMPDIR");
	SAVED_RIGHTS(saved);
	AUTO_CLOSEDIR DIR *directory =
		rights_assume(&proc->rights, &saved) ? file_list(handle, ".") : NULL;
	int found = -1;
	char prefix[48];

	snprintf(prefix, sizeof(prefix), "dotnet-diagnostic-%d-", proc->inner_pid);
	errno = ENOENT;
	for (const struct dirent *entry; found < 0 && directory && (entry = readdir(directory));) {
		if (!text_after(entry->d_name, prefix))
			continue;

		AUTO_CLOSE int socket =
			openat(handle, entry->d_name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

		found = connects ? channel_connect(proc, socket) : take_fd(&socket);
	}
	return found;
}

/* An application published as a single file has no libcoreclr.so. Its threads give it away. */
bool dotnet_is_present(struct proc *proc)
{
	return proc_has_thread(proc, ".NET Finalizer");
}

/* The HRESULTs that the runtime answers with. */
static const struct {
	uint32_t code;
	bool is_passing;
	const char *meaning;
} refusals[] = {
	{ 0x80131385, .meaning = "unknown command" },
	{ 0x80131515, .meaning = "not supported by this build of the runtime" },
	{ 0x80131384, .meaning = "bad encoding" },
	{ 0x80131386, .meaning = "unknown version of the protocol" },
	{ 0x80070057, .meaning = "invalid argument" },
	{ 0x80004005, .meaning = "unspecified failure" },
	{ 0x8007000e, .is_passing = true, .meaning = "out of memory" },
	{ 0x8013135b, .is_passing = true, .meaning = "not yet available" },
	{ 0x80131371, .is_passing = true, .meaning = "the runtime has not finished starting" },
};

static bool explain_refusal(uint32_t code, const char *cure, struct error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++)
		if (refusals[i].code == code)
			return error_fail(error, "it refused the request: %s (HRESULT 0x%08X); %s",
					  refusals[i].meaning, code,
					  refusals[i].is_passing ? "try again" : cure);
	return error_fail(error, "it refused the request with HRESULT 0x%08X; %s", code, cure);
}

/* A process that is exiting loses its socket a little before it has gone. */
static bool exits_shortly(struct proc *proc)
{
	const struct timespec interval = clock_to_timespec(EXIT_POLL);

	for (uint64_t waited = 0; waited < EXIT_PATIENCE; waited += EXIT_POLL) {
		if (!proc_refresh(proc))
			return true;
		nanosleep(&interval, NULL);
	}
	return false;
}

static bool send_command(struct proc *proc, uint8_t command, struct error *error)
{
	struct message reply,
		request = { "DOTNET_IPC_V1", sizeof(request), COMMAND_SET_PROCESS, command, 0,
			    DUMP_AND_MAP };
	const char *cure =
		command == COMMAND_ENABLE ? RESTART : "restart it to stop its files growing";
	AUTO_CLOSE int fd = find_socket(proc, true);

	if (command == COMMAND_DISABLE)
		request.size -= sizeof(request.value);

	ssize_t size =
		fd < 0 ? -1
		       : channel_exchange(proc, fd, &request, request.size, &reply, sizeof(reply));

	if (size == sizeof(reply))
		return (!reply.command && !reply.value) ||
		       explain_refusal(reply.value, cure, error);
	if (size < 0)
		error_set(error, "its diagnostics socket failed: %m; try again, or %s", cure);
	else
		error_set(error,
			  "its diagnostics socket closed without an answer; try again, or %s",
			  cure);
	if (exits_shortly(proc))
		error_set(error, SWITCH_EXITED);
	return false;
}

struct output_search {
	const struct proc *proc;
	bool is_users;
	int our_map; /* the process's descriptor, or -1 */
};

/* .NET 8 keeps a dump open once it is off, and 10 may close one early, so only the map tells. */
static void match_output(int number, const char *path, void *context)
{
	struct output_search *search = context;
	struct stat status;
	char prefix[32];

	for (size_t i = DUMP; i <= MAP; i++) {
		snprintf(prefix, sizeof(prefix), "%s%d.", outputs[i].prefix,
			 search->proc->inner_pid);
		if (!text_after(text_basename(path), prefix) ||
		    !proc_stat_fd(search->proc, number, &status))
			continue;
		if (!(status.st_mode & OUR_MARK))
			search->is_users = true;
		else if (i == MAP)
			search->our_map = number;
	}
}

static struct output_search find_outputs(const struct proc *proc)
{
	struct output_search search = { proc, false, -1 };

	proc_visit_fds(proc, match_output, &search);
	return search;
}

static bool was_started_enabled(const struct proc *proc)
{
	CLEANUP(proc_strings_deinit)
	struct proc_strings environment = proc_read_strings(proc, "environ");
	const char *value = proc_strings_get(&environment, "DOTNET_PerfMapEnabled");

	if (!value)
		value = proc_strings_get(&environment, "COMPlus_PerfMapEnabled");
	return value && strtol(value, NULL, 16);
}

static enum switch_state check(const struct switch_target *target, struct error *error)
{
	struct proc *proc = target->proc;
	AUTO_CLOSE int socket = find_socket(proc, false);

	if (find_outputs(proc).is_users)
		return SWITCH_USERS;
	/* It would act on the request only when it continues, perhaps long after we have left. */
	if (!proc_refresh(proc) || proc->is_stopped)
		return switch_refuse(SWITCH_STARTING, error, SWITCH_STOPPED);
	/* The socket opens before the runtime can serve it, or has read its own settings. */
	if (!dotnet_is_present(proc))
		return switch_refuse(SWITCH_STARTING, error, SWITCH_UNSTARTED);
	if (was_started_enabled(proc))
		return switch_refuse(
			SWITCH_IMPOSSIBLE, error,
			"the dump that it was started with has stopped, and is not ours to "
			"replace; restart it with DOTNET_PerfMapStubGranularity=2 as well");
	if (!dotnet_is_safe_to_switch(proc, target->accepts_risk, error))
		return SWITCH_IMPOSSIBLE;
	if (socket < 0)
		return switch_refuse(
			SWITCH_IMPOSSIBLE, error,
			"it has no diagnostics socket; restart it with DOTNET_PerfMapEnabled=1, or "
			"without DOTNET_EnableDiagnostics=0");
	return SWITCH_OFF;
}

/* The runtime would truncate files that it wrote earlier, and those are not ours to destroy. */
static bool move_aside(const struct session *session, const struct proc *proc, bool is_going_back)
{
	SAVED_RIGHTS(saved);
	bool moved = true;

	if (!rights_assume(&proc->rights, &saved))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(outputs); i++) {
		AUTO_FREE char *aside = alloc_printf("%s" ASIDE, session->names[i]);
		const char *from = is_going_back ? aside : session->names[i];
		const char *to = is_going_back ? session->names[i] : aside;

		if (renameat2(session->directory, from, session->directory, to, RENAME_NOREPLACE) &&
		    errno != ENOENT)
			moved = false;
	}
	return moved;
}

static void remove_outputs(const struct session *session, const struct proc *proc)
{
	SAVED_RIGHTS(saved);

	if (rights_assume(&proc->rights, &saved))
		for (size_t i = 0; i < ARRAY_SIZE(outputs); i++)
			unlinkat(session->directory, session->names[i], 0);
}

static void end_session(struct session *session)
{
	cleanup_fd(&session->directory);
	cleanup_fd(&session->lock);
	free(session);
}

static int open_and_mark(const struct session *session, size_t output)
{
	const char *name = session->names[output];
	AUTO_CLOSE int handle = openat(session->directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	int fd = file_reopen_regular(handle, name, NULL);

	fchmod(fd, S_IRUSR | S_IWUSR | OUR_MARK);
	return fd;
}

static bool enable(struct session *session, struct proc *proc, int *dump, struct error *error)
{
	if (session->directory < 0) {
		error_set(error, "it cannot reach the directory for its dump; restart it without "
				 "DOTNET_PerfMapJitDumpPath, or with a /tmp");
	} else if (!move_aside(session, proc, false)) {
		error_set(error, "cannot move aside its earlier %s or %s; remove them",
			  session->names[DUMP], session->names[MAP]);
	} else if (send_command(proc, COMMAND_ENABLE, error)) {
		SAVED_RIGHTS(saved);

		/* Only with the process's rights: it could have linked some other file there. */
		if (rights_assume(&proc->rights, &saved)) {
			*dump = open_and_mark(session, DUMP);
			session->lock = open_and_mark(session, MAP);
		}
		return true;
	} else {
		/* It may have made its files, and then exited. */
		remove_outputs(session, proc);
	}
	move_aside(session, proc, true);
	return false;
}

static void *turn_on(const struct switch_target *target, int *dump, struct error *error)
{
	struct proc *proc = target->proc;
	struct session *session = alloc_one(struct session);
	int marked = find_outputs(proc).our_map;

	*dump = session->lock = -1;
	session->directory = open_directory(proc, "DOTNET_PerfMapJitDumpPath");
	for (size_t i = 0; i < ARRAY_SIZE(outputs); i++)
		snprintf(session->names[i], sizeof(session->names[i]), "%s%d%s", outputs[i].prefix,
			 proc->inner_pid, outputs[i].suffix);
	if (marked >= 0) {
		session->lock = proc_open_fd(proc, marked, session->names[MAP], error);
	} else if (!enable(session, proc, dump, error)) {
		end_session(session);
		return NULL;
	}
	flock(session->lock, LOCK_SH | LOCK_NB);
	return session;
}

static bool turn_off(void *context, struct proc *proc, struct error *error)
{
	struct session *session = context;
	__attribute__((unused)) AUTO_CLOSE int turn = switch_lock(proc, -1);
	bool is_last = session->lock < 0 || !flock(session->lock, LOCK_EX | LOCK_NB);
	bool succeeded = !is_last || !proc_refresh(proc) ||
			 send_command(proc, COMMAND_DISABLE, error) || !proc_refresh(proc);

	if (is_last && succeeded) {
		remove_outputs(session, proc);
		move_aside(session, proc, true);
	}
	end_session(session);
	return succeeded;
}

/* .NET 10's dump dies at the first block of stubs. This has them logged one by one. */
static void prepare_launch(struct launch_plan *plan)
{
	launch_default(plan, "DOTNET_PerfMapStubGranularity", "2");
}

const struct late_switch dotnet_switch = {
	.method = "its diagnostics socket",
	.prepare_launch = prepare_launch,
	.is_safe = dotnet_is_safe_to_switch,
	.check = check,
	.turn_on = turn_on,
	.turn_off = turn_off,
};
