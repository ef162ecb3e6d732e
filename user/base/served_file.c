#include "base/served_file.h"

#include <errno.h>
#include <string.h>

#include "base/message.h"

static ssize_t ask(int socket, struct served_request request, void *out)
{
	struct served_reply reply;

	if (message_exchange(socket, &request, sizeof(request), -1, &reply, sizeof(reply), NULL) <=
	    0)
		reply.result = -ETIMEDOUT;
	if (reply.result < 0) {
		errno = (int)-reply.result;
		return -1;
	}
	memcpy(out, reply.bytes, (size_t)reply.result);
	return reply.result;
}

ssize_t served_file_read(int socket, void *out, size_t size, uint64_t offset)
{
	struct served_request request = { .offset = offset, .size = MIN(size, SERVED_READ_MAX) };

	return size ? ask(socket, request, out) : 0;
}

int served_file_stat(int socket, struct stat *status)
{
	return ask(socket, (struct served_request){ 0 }, status) < 0 ? -1 : 0;
}
