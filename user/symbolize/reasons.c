#include "symbolize/reasons.h"

#include <stdio.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"

/* An event loop is seldom in a later thread than this. */
#define MOST_THREADS 64
/* The value on which a thread waits for glibc's mutex. */
#define MUTEX_IS_CONTENDED 2

enum call_kind {
	CALL_OTHER,
	CALL_FUTEX,
	CALL_SLEEP,
	CALL_EPOLL,
	CALL_POLL,
	CALL_ACCEPT,
};

enum sign {
	SIGN_UNASKED,
	SIGN_NONE,
	SIGN_MUTEX,
	/* The rest are in the order of struct wait_signs. */
	SIGN_IDLE,
	SIGN_LOOP,
	SIGN_TIMER,
	SIGN_LOCK,
	SIGN_OTHER,
	SIGN_PASSED,
};

static const struct wait_signs native_signs = {
	.idle = LIST("runtime.stopm", "runtime.sysmon", "runtime.findRunnable"),
	.locks = LIST("*pthread_rwlock_*lock*", "*lll_lock_wait*"),
};

void reasons_deinit(struct reasons *reasons)
{
	array_free(&reasons->signs);
}

static enum call_kind classify_call(uint64_t number)
{
	switch (number) {
	case SYS_futex:
		return CALL_FUTEX;
	case SYS_nanosleep:
	case SYS_clock_nanosleep:
		return CALL_SLEEP;
#ifdef SYS_epoll_wait
	case SYS_epoll_wait:
#endif
	case SYS_epoll_pwait:
	case SYS_epoll_pwait2:
		return CALL_EPOLL;
#ifdef SYS_poll
	case SYS_poll:
	case SYS_select:
#endif
	case SYS_ppoll:
	case SYS_pselect6:
		return CALL_POLL;
	case SYS_accept:
	case SYS_accept4:
		return CALL_ACCEPT;
	default:
		return CALL_OTHER;
	}
}

static bool is_transfer(uint64_t number)
{
	static const uint16_t transfers[] = {
		SYS_read,     SYS_readv,	SYS_pread64,	    SYS_preadv,	  SYS_write,
		SYS_writev,   SYS_pwrite64,	SYS_pwritev,	    SYS_recvfrom, SYS_recvmsg,
		SYS_recvmmsg, SYS_sendto,	SYS_sendmsg,	    SYS_sendmmsg, SYS_sendfile,
		SYS_splice,   SYS_connect,	SYS_openat,	    SYS_fsync,	  SYS_fdatasync,
		SYS_msync,    SYS_io_getevents, SYS_io_uring_enter,
	};

	for (size_t i = 0; i < ARRAY_SIZE(transfers); i++)
		if (number == transfers[i])
			return true;
	return false;
}

/* A wait for no descriptors is a way to sleep. */
static bool polls_nothing(uint64_t number, const struct sample *sample)
{
	bool is_select = number == SYS_pselect6;

#ifdef SYS_select
	is_select |= number == SYS_select;
#endif
	return !(uint32_t)sample->registers[is_select ? REG_FIRST_ARGUMENT : REG_SECOND_ARGUMENT];
}

static enum wait_reason reason_of_call(uint64_t number, const struct sample *sample)
{
	switch (classify_call(number)) {
	case CALL_SLEEP:
		return REASON_TIMER;
	case CALL_POLL:
		return polls_nothing(number, sample) ? REASON_TIMER : REASON_IO;
	case CALL_EPOLL:
		return REASON_IO;
	case CALL_ACCEPT:
		return REASON_IDLE;
	default:
		break;
	}
	if (number == SYS_flock)
		return REASON_LOCK;
	/* Outside any system call, this is a page fault. */
	return is_transfer(number) ||
			       (sample->kind == SAMPLE_UNINTERRUPTIBLE && (int64_t)number < 0)
		       ? REASON_IO
		       : REASON_OTHER;
}

static enum sign match_signs(const struct wait_signs *signs, const char *name)
{
	const char *const *lists[] = { signs->idle,  signs->loops,  signs->timers,
				       signs->locks, signs->others, signs->passed };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		if (text_matches_any(name, lists[i]))
			return SIGN_IDLE + i;
	return SIGN_NONE;
}

static enum sign find_sign(struct reasons *reasons, const struct profile *profile, uint32_t frame)
{
	uint8_t *known = array_at(&reasons->signs, frame);

	if (*known)
		return *known;

	const char *name = profile_name(profile, profile_frame(profile, frame)->function);

	*known = text_matches_any(name, LIST("*pthread_mutex_*lock*"))
			 ? SIGN_MUTEX
			 : match_signs(&native_signs, name);
	FOR_EACH_RUNTIME(runtime)
		if (*known == SIGN_NONE)
			*known = match_signs(&runtime->waits, name);
	return *known;
}

static void apply_sign(struct wait_cause *cause, enum sign sign, enum call_kind call)
{
	static const enum wait_reason reasons[SIGN_PASSED] = {
		[SIGN_MUTEX] = REASON_LOCK,  [SIGN_IDLE] = REASON_IDLE, [SIGN_LOOP] = REASON_IDLE,
		[SIGN_TIMER] = REASON_TIMER, [SIGN_LOCK] = REASON_LOCK, [SIGN_OTHER] = REASON_OTHER,
	};

	if (sign == SIGN_NONE || sign == SIGN_PASSED ||
	    (sign == SIGN_LOOP && call != CALL_EPOLL && call != CALL_POLL))
		return;
	cause->reason = reasons[sign];
	cause->is_mutex |= sign == SIGN_MUTEX && cause->futex;
	cause->is_event_loop = sign == SIGN_LOOP;
}

static bool has_tasks(const struct process *process)
{
	for (const struct vm *vm = process->vms; vm; vm = vm->next)
		if (vm->reader->list_tasks)
			return true;
	return false;
}

/* A runtime's thread that runs none of the language is its collector, its compiler or its loop. */
static void judge_helper(struct wait_cause *cause, const struct process *process,
			 enum call_kind call)
{
	if (cause->reason == REASON_OTHER || cause->reason == REASON_TIMER || call == CALL_EPOLL)
		cause->reason = REASON_IDLE;
	cause->is_event_loop |= call == CALL_EPOLL && has_tasks(process);
}

static uint64_t system_call_of(const struct sample *sample)
{
	const struct sample_section *section = sample_section(sample, SECTION_SYSTEM_CALL);

	return section->tag == SECTION_SYSTEM_CALL ? section->address : UINT64_MAX;
}

uint64_t reasons_guess_mutex(const struct sample *sample)
{
	return sample->kind == SAMPLE_SLEEPING && system_call_of(sample) == SYS_futex &&
			       (uint32_t)sample->registers[REG_THIRD_ARGUMENT] == MUTEX_IS_CONTENDED
		       ? sample->registers[REG_FIRST_ARGUMENT]
		       : 0;
}

struct wait_cause reasons_find(struct reasons *reasons, const struct profile *profile,
			       const struct process *process, const struct sample *sample,
			       const struct resolved_sample *resolved)
{
	uint64_t number = system_call_of(sample);
	enum call_kind call = classify_call(number);
	struct wait_cause cause = {
		.reason = reason_of_call(number, sample),
		.futex = call == CALL_FUTEX ? sample->registers[REG_FIRST_ARGUMENT] : 0,
	};
	bool has_language = false;

	if (sample->kind == SAMPLE_RUNNABLE)
		return (struct wait_cause){ REASON_CPU };
	for (size_t i = 0; i < resolved->function_count; i++) {
		const struct active_function *function = &resolved->functions[i];
		const struct frame *frame = profile_frame(profile, function->call.frame);
		enum sign sign = find_sign(reasons, profile, function->call.frame);
		bool is_language = frame_is_language(frame) || (function->vm && frame->is_unnamed);

		has_language |= is_language;
		if (is_language && sign == SIGN_NONE)
			break;
		apply_sign(&cause, sign, call);
	}
	if (process->vms && !has_language && resolved->is_whole && sample->kind == SAMPLE_SLEEPING)
		judge_helper(&cause, process, call);
	return cause;
}

bool reasons_find_event_loop(const struct process *process)
{
	AUTO_CLOSEDIR DIR *threads =
		has_tasks(process) ? file_list(process->proc.leader, "task") : NULL;
	char path[NAME_MAX + sizeof("/syscall")], call[32];
	const struct dirent *entry;

	for (size_t i = 0; threads && i < MOST_THREADS && (entry = readdir(threads)); i++) {
		snprintf(path, sizeof(path), "%s/syscall", entry->d_name);
		if (file_read_text(dirfd(threads), path, call, sizeof(call)) &&
		    classify_call(strtoull(call, NULL, 10)) == CALL_EPOLL)
			return true;
	}
	return false;
}
