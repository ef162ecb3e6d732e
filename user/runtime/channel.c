#include "runtime/channel.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "base/cleanup.h"

/* The JVM serves only its own user, and in a user namespace it does not know root as root. */
static bool connect_as_owner(int fd, const struct proc *proc, int handle)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	SAVED_RIGHTS(saved);

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", handle);
	return rights_assume(&proc->rights, &saved) &&
	       !connect(fd, (struct sockaddr *)&address, sizeof(address));
}

int channel_connect(const struct proc *proc, int handle)
{
	const struct timeval timeout = { .tv_sec = CHANNEL_TIMEOUT_SECONDS };
	const struct timeval interval = { .tv_sec = 1 }; /* between looks at whether it lives */
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof(struct ucred);
	struct ucred peer;

	if (handle < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &interval, sizeof(interval)) ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) ||
	    !connect_as_owner(fd, proc, handle) ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		return -1;
	errno = EADDRINUSE;
	return peer.pid == proc->pid ? take_fd(&fd) : -1;
}

ssize_t channel_exchange(struct proc *proc, int fd, const void *request, size_t request_size,
			 void *reply, size_t size)
{
	size_t done = 0;

	if (send(fd, request, request_size, MSG_NOSIGNAL) < 0)
		return -1;
	while (done < size) {
		ssize_t got = recv(fd, (char *)reply + done, size - done, 0);

		if (!got)
			break;
		if (got > 0)
			done += (size_t)got;
		else if ((errno != EAGAIN && errno != EINTR) || !proc_refresh(proc))
			return -1;
	}
	return (ssize_t)done;
}
