#include "runtime/channel.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "base/cleanup.h"
#include "proc/user.h"

/* The JVM serves only its own user, and in a user namespace it does not know root as root. */
static bool connect_as_owner(int fd, const struct proc *proc, int handle)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	CLEANUP(user_restore) struct user saved;

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", handle);
	return user_borrow((struct user){ proc->uid, proc->gid }, &saved) &&
	       !connect(fd, (struct sockaddr *)&address, sizeof(address));
}

int channel_connect(const struct proc *proc, int handle)
{
	const struct timeval timeout = { .tv_sec = CHANNEL_TIMEOUT_SECONDS };
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof(struct ucred);
	struct ucred peer;

	if (handle < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) ||
	    !connect_as_owner(fd, proc, handle) ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		return -1;
	errno = EADDRINUSE;
	return peer.pid == proc->pid ? take_fd(&fd) : -1;
}

ssize_t channel_exchange(int fd, const void *request, size_t request_size, void *reply, size_t size)
{
	ssize_t got = send(fd, request, request_size, MSG_NOSIGNAL);

	if (got >= 0)
		got = recv(fd, reply, size, MSG_WAITALL);
	if (got < 0 && errno == EAGAIN)
		errno = ETIMEDOUT;
	return got;
}
