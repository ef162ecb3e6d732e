#include "target/download_process.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <poll.h>
#include <pwd.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/message.h"
#include "base/nanoseconds.h"
#include "base/worker.h"
#include "elf/file.h"
#include "proc/user.h"

#define PROGRESS_INTERVAL (100 * MILLISECOND)

#define LIBDEBUGINFOD_FUNCTIONS(X) \
	X(begin) X(find_debuginfo) X(set_progressfn) X(get_url) X(set_user_data)

#define LIBDEBUGINFOD_MEMBER(name) __typeof__(debuginfod_##name) *name;

struct libdebuginfod {
	LIBDEBUGINFOD_FUNCTIONS(LIBDEBUGINFOD_MEMBER)
};

struct session {
	int socket;
	struct libdebuginfod library;
	debuginfod_client *client;
	long received; /* of the current file, as of the last DOWNLOAD_GREW */
	uint64_t next_progress;
};

#define FIND(name) is_whole &= (library->name = dlsym(handle, "debuginfod_" #name)) != NULL;

/* Only when there is something to download, since it brings libcurl. */
static bool libdebuginfod_load(struct libdebuginfod *library, struct error *error)
{
	void *handle = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_GLOBAL);
	bool is_whole = true;

	if (!handle)
		return error_fail(error, "DEBUGINFOD_URLS needs libdebuginfod: %s; install it",
				  dlerror());
	LIBDEBUGINFOD_FUNCTIONS(FIND)
	return is_whole ||
	       error_fail(error, "this libdebuginfod is too old; install 0.179 or later");
}

/* Returns whether to give up, as it does once jitprof has gone. */
static int on_progress(debuginfod_client *client, long received, long total)
{
	/* A callback has only the client, and so cannot use the table. */
	__typeof__(debuginfod_get_user_data) *get = dlsym(RTLD_DEFAULT, "debuginfod_get_user_data");
	struct session *session = get(client);
	struct pollfd hangup = { .fd = session->socket, .events = POLLRDHUP };
	struct download_reply reply = { .outcome = DOWNLOAD_GREW };

	(void)total;
	/* Until a server has answered, there is no URL, and `received` only counts the calls. */
	if (session->library.get_url(client) && received != session->received &&
	    worker_now() >= session->next_progress) {
		session->received = received;
		session->next_progress = worker_now() + PROGRESS_INTERVAL;
		message_send(session->socket, &reply, sizeof(reply), -1);
	}
	if (poll(&hangup, 1, 0) <= 0)
		return false;
	/* The library would now cache that no server has the file, if it could open one more. */
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0 });
	return true;
}

/* sudo sets HOME to root's, and the library keeps its cache there. */
static bool give_up_rights(struct error *error)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
	struct user user = user_behind_sudo();
	const struct passwd *entry = user.uid == (uid_t)-1 ? NULL : getpwuid(user.uid);

	if (entry)
		setenv("HOME", entry->pw_dir, true);
	return (user_become(user) && !syscall(SYS_capset, &header, none)) ||
	       error_fail(error, "cannot give up root to download symbols: %m; unset SUDO_UID");
}

static bool open_client(struct session *session, struct error *error)
{
	if (!give_up_rights(error) || !libdebuginfod_load(&session->library, error))
		return false;
	session->client = session->library.begin();
	if (!session->client)
		return error_fail(error, "cannot start libdebuginfod; unset DEBUGINFOD_URLS");
	session->library.set_user_data(session->client, session);
	session->library.set_progressfn(session->client, on_progress);
	return true;
}

/* The library fails in the same way if no server has a file, and if it cannot make its cache. */
static bool has_place_for_cache(void)
{
	const char *variables[] = { "DEBUGINFOD_CACHE_PATH", "XDG_CACHE_HOME", "HOME" };

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *place = getenv(variables[i]);

		if (place && *place)
			return !access(place, F_OK);
	}
	return true;
}

/* Returns the file's descriptor, or -1. */
static int download(struct session *session, const char *build_id, struct download_reply *reply)
{
	reply->outcome = DOWNLOAD_FAILED;
	if (!session->client && !open_client(session, &reply->error))
		return -1;

	int fd = session->library.find_debuginfo(session->client, (const uint8_t *)build_id, 0,
						 NULL);

	if (fd >= 0 || (fd == -ENOENT && has_place_for_cache()))
		reply->outcome = fd >= 0 ? DOWNLOAD_FOUND : DOWNLOAD_ABSENT;
	else
		error_set(&reply->error,
			  "cannot download symbols: %s; check the servers in DEBUGINFOD_URLS, and "
			  "that user %u can write to the cache, or set DEBUGINFOD_CACHE_PATH",
			  strerror(-fd), getuid());
	return MAX(fd, -1);
}

void download_process_run(int socket, void *unused)
{
	struct session session = { .socket = socket };
	char build_id[ELF_BUILD_ID_SIZE];

	(void)unused;
	child_close_stderr();
	while (message_receive(socket, build_id, sizeof(build_id), NULL) == sizeof(build_id)) {
		struct download_reply reply = { 0 };
		AUTO_CLOSE int fd = download(&session, build_id, &reply);

		if (!message_send(socket, &reply, sizeof(reply), fd))
			return;
	}
}
