#include "base/message.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/nanoseconds.h"

/* Only a process that is stopped or broken takes this long. */
#define PATIENCE (10 * SECOND)

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

bool message_pair(int ends[2])
{
	return !socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends);
}

bool message_send(int socket, const void *data, size_t size, int fd)
{
	union control control = { .bytes = { 0 } };
	struct iovec part = { .iov_base = (void *)data, .iov_len = size };
	struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };

	if (fd >= 0) {
		control.header.cmsg_len = CMSG_LEN(sizeof(fd));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) == (ssize_t)size;
}

ssize_t message_receive(int socket, void *out, size_t size, int *fd)
{
	union control control;
	struct iovec part = { .iov_base = out, .iov_len = size };
	struct msghdr message = {
		.msg_iov = &part,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = fd ? sizeof(control) : 0,
	};
	ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));

	if (fd)
		*fd = -1;
	if (fd && got > 0 && CMSG_FIRSTHDR(&message))
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	return got;
}

bool message_await(int socket, uint64_t patience)
{
	struct pollfd readable = { .fd = socket, .events = POLLIN };
	struct timespec timeout = clock_to_timespec(patience);

	return TEMP_FAILURE_RETRY(ppoll(&readable, 1, &timeout, NULL)) > 0;
}

ssize_t message_exchange(int socket, const void *request, size_t request_size, int sent_fd,
			 void *reply, size_t reply_size, int *received_fd)
{
	if (!message_send(socket, request, request_size, sent_fd))
		return -1;
	if (message_await(socket, PATIENCE))
		return message_receive(socket, reply, reply_size, received_fd);
	/* A late reply would be taken for that of the next request. */
	shutdown(socket, SHUT_RDWR);
	errno = ETIMEDOUT;
	return -1;
}
