#include "proc/file_server.h"

#include <sys/epoll.h>

#include "base/idmap.h"
#include "base/log.h"
#include "base/message.h"
#include "base/served_file.h"
#include "proc/file_request.h"
#include "proc/timed_call.h"

#define MAX_WARNINGS 64

struct served_file {
	int fd;
	int socket;
	uint64_t blocker;
	char *path;
};

struct server {
	int epoll;
	struct timed_calls calls;
	struct idmap warned; /* blockers */
};

struct request_call {
	struct timed_call call;
	struct file_request request;
	struct file_result result;
	int handle;
	int fd;
};

struct read_call {
	struct timed_call call;
	int fd;
	struct served_request request;
	struct served_reply reply;
};

static void *close_in_thread(void *fd)
{
	close((int)(intptr_t)fd);
	return NULL;
}

static void close_without_waiting(int fd)
{
	pthread_t thread;

	if (fd >= 0 && !pthread_create(&thread, NULL, close_in_thread, (void *)(intptr_t)fd))
		pthread_detach(thread);
}

/* Returns whether the call was made and has returned. Otherwise it is no longer the caller's. */
static bool call_in_time(struct server *server, struct timed_call *call, const char *path)
{
	uint64_t blocker = call->blocker;
	enum timed_outcome outcome = timed_call_make(&server->calls, call);

	if (outcome == TIMED_REFUSED)
		call->discard(call);
	if (outcome != TIMED_RETURNED && server->warned.count < MAX_WARNINGS &&
	    !idmap_get(&server->warned, blocker)) {
		idmap_set(&server->warned, blocker, server);
		log_line("the file system of %s is not answering, so the code that its files "
			 "describe may be unnamed; everything else is still profiled",
			 path);
	}
	return outcome == TIMED_RETURNED;
}

static void run_request(struct timed_call *base)
{
	struct request_call *call = CONTAINER_OF(base, struct request_call, call);

	call->fd = file_request_run(&call->request, call->handle, &call->result);
}

static void discard_request(struct timed_call *base)
{
	struct request_call *call = CONTAINER_OF(base, struct request_call, call);

	close_without_waiting(call->fd);
	close(call->handle);
	free(call);
}

/* Takes over `*fd`, unless it fails. Returns the socket that stands for the file, or -1. */
static int serve_file(struct server *server, int *fd, const struct file_request *request)
{
	int ends[2];

	if (!message_pair(ends))
		return -1;

	struct served_file *file = alloc_one(struct served_file);

	*file = (struct served_file){
		.fd = take_fd(fd),
		.socket = ends[0],
		.blocker = request->blocker,
		.path = alloc_string(request->path),
	};
	epoll_ctl(server->epoll, EPOLL_CTL_ADD, file->socket,
		  &(struct epoll_event){ .events = EPOLLIN, .data.ptr = file });
	return ends[1];
}

/* Fails once jitprof has gone. */
static bool answer_request(struct server *server, int socket)
{
	struct file_request request;
	struct file_result result = { 0 };
	AUTO_CLOSE int given = -1;
	int handle;

	if (message_receive(socket, &request, sizeof(request), &handle) != sizeof(request))
		return false;

	struct request_call *call = alloc_one(struct request_call);

	*call = (struct request_call){
		.call = { .run = run_request,
			  .discard = discard_request,
			  .blocker = request.blocker },
		.request = request,
		.handle = handle,
		.fd = -1,
	};
	if (call_in_time(server, &call->call, request.path)) {
		result = call->result;
		if (request.operation != FILE_OPEN)
			given = take_fd(&call->fd);
		else if (call->fd >= 0 && (given = serve_file(server, &call->fd, &request)) < 0)
			file_request_fail(&request, &result);
		discard_request(&call->call);
	} else {
		errno = ETIMEDOUT;
		file_request_fail(&request, &result);
	}
	return message_send(socket, &result, sizeof(result), given);
}

static void run_read(struct timed_call *base)
{
	struct read_call *call = CONTAINER_OF(base, struct read_call, call);
	struct served_reply *reply = &call->reply;

	if (call->request.size)
		reply->result = pread(call->fd, reply->bytes, call->request.size,
				      (off_t)call->request.offset);
	else
		reply->result =
			fstat(call->fd, &reply->status) ? -1 : (int64_t)sizeof(reply->status);
	if (reply->result < 0)
		reply->result = -errno;
}

static void discard_read(struct timed_call *base)
{
	free(CONTAINER_OF(base, struct read_call, call));
}

static void answer_read(struct server *server, struct served_file *file)
{
	const int64_t timed_out = -ETIMEDOUT;
	struct served_request request;

	if (message_receive(file->socket, &request, sizeof(request), NULL) != sizeof(request)) {
		close_without_waiting(file->fd);
		close(file->socket);
		free(file->path);
		free(file);
		return;
	}

	struct read_call *call = alloc_bytes(sizeof(*call));

	call->call = (struct timed_call){ .run = run_read,
					  .discard = discard_read,
					  .blocker = file->blocker };
	call->fd = file->fd;
	call->request = request;
	if (!call_in_time(server, &call->call, file->path)) {
		message_send(file->socket, &timed_out, sizeof(timed_out), -1);
		return;
	}
	message_send(file->socket, &call->reply,
		     offsetof(struct served_reply, bytes) + (size_t)MAX(call->reply.result, 0), -1);
	discard_read(&call->call);
}

void file_server_run(int socket, void *unused)
{
	struct server server = { .epoll = epoll_create1(0) };
	struct epoll_event event = { .events = EPOLLIN };

	(void)unused;
	user_shed_admin();
	epoll_ctl(server.epoll, EPOLL_CTL_ADD, socket, &event);
	while (TEMP_FAILURE_RETRY(epoll_wait(server.epoll, &event, 1, -1)) == 1) {
		if (event.data.ptr)
			answer_read(&server, event.data.ptr);
		else if (!answer_request(&server, socket))
			return;
	}
}
