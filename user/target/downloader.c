#include "target/downloader.h"

#include "base/child.h"
#include "base/cleanup.h"
#include "base/log.h"
#include "base/message.h"
#include "base/worker.h"
#include "target/download_process.h"

/* So few requests always fit in the socket, and sending one cannot block. */
#define MAX_WAITING 64

bool downloader_init(struct downloader *downloader, bool wants_dwarf, struct error *error)
{
	const char *servers = getenv("DEBUGINFOD_URLS");

	*downloader = (struct downloader){ .socket = -1, .wants_dwarf = wants_dwarf };
	if (!servers || !servers[strspn(servers, " ")])
		return true;
	downloader->socket = child_start("jitprof-fetch", download_process_run, NULL, error);
	return downloader_is_on(downloader);
}

static void settle(struct downloader *downloader, struct module *module)
{
	module->download.is_pending = false;
	module_release(module);
	downloader->settled++;
}

static void hang_up(struct downloader *downloader)
{
	cleanup_fd(&downloader->socket);
	for (EACH_VALUE(module, &downloader->waiting))
		settle(downloader, module);
	array_free(&downloader->waiting);
}

void downloader_deinit(struct downloader *downloader)
{
	hang_up(downloader);
	free(downloader->first_absent);
}

/* If the process has gone, the next poll finds out. */
static void request(struct downloader *downloader, struct module *module, const char *build_id)
{
	message_send(downloader->socket, build_id, ELF_BUILD_ID_SIZE, -1);
	if (!downloader->waiting.count)
		downloader->heard = worker_now();
	*array_add(&downloader->waiting) = module;
}

bool downloader_ask(struct downloader *downloader, struct module *module)
{
	if (downloader_is_on(downloader) && !module->download.was_asked &&
	    module->file->build_id[0] && downloader->waiting.count < MAX_WAITING) {
		module->download.was_asked = module->download.is_pending = true;
		request(downloader, module_acquire(module), module->file->build_id);
	}
	return module->download.is_pending;
}

/* Takes over `fd`. Returns NULL unless it is the file that was asked for. */
static struct elf_file *open_checked(int fd, const char *build_id)
{
	AUTO_CLOSE int owned = fd;
	struct stat status;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return NULL;

	struct elf_file *file = elf_file_open(take_fd(&owned));

	if (file && !strcmp(file->build_id, build_id))
		return file;
	elf_file_close(file);
	return NULL;
}

static void end_request(struct downloader *downloader, const struct download_reply *reply, int fd)
{
	struct module *module = downloader->waiting.items[0];
	struct module_download *download = &module->download;
	bool is_supplement = download->file;
	const char *build_id = is_supplement ? download->file->altlink_id : module->file->build_id;
	struct elf_file *file = open_checked(fd, build_id);

	array_remove(&downloader->waiting, 0, 1);
	*(is_supplement ? &download->supplement : &download->file) = file;
	if (reply->outcome == DOWNLOAD_FAILED)
		log_once(&downloader->warned, "%.*s", (int)sizeof(reply->error.message),
			 reply->error.message);
	else if (reply->outcome == DOWNLOAD_FOUND && !file)
		log_line("what was downloaded for %s is not its debug file; remove %s from the "
			 "debuginfod cache",
			 module->path, build_id);
	else if (!file && !downloader->absent++)
		downloader->first_absent = alloc_string(module->path);
	if (file && !is_supplement && downloader->wants_dwarf && file->altlink_id[0])
		request(downloader, module, file->altlink_id);
	else
		settle(downloader, module);
}

void downloader_poll(struct downloader *downloader, uint64_t patience)
{
	for (; downloader->waiting.count && message_await(downloader->socket, patience);
	     patience = 0) {
		struct download_reply reply;
		AUTO_CLOSE int fd = -1;

		downloader->heard = worker_now();
		if (message_receive(downloader->socket, &reply, sizeof(reply), &fd) !=
		    sizeof(reply)) {
			log_line("no more symbols will be downloaded: jitprof-fetch has died");
			hang_up(downloader);
		} else if (reply.outcome != DOWNLOAD_GREW) {
			end_request(downloader, &reply, take_fd(&fd));
		}
	}
}
