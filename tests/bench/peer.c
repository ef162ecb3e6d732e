/* Usage: peer OBJECT PROGRAM HZ PID. Samples one thread with peer.bpf.c until stdin ends. */
#include <bpf/libbpf.h>
#include <err.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "../workloads/control.h"

int main(int argc, char **argv)
{
	if (argc != 5)
		errx(2, "usage: peer OBJECT PROGRAM HZ PID");

	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = 1000000000 / strtoul(argv[3], NULL, 10),
	};
	struct bpf_object *object = bpf_object__open(argv[1]);
	int event = (int)syscall(SYS_perf_event_open, &attr, strtol(argv[4], NULL, 10), -1, -1, 0);

	if (!object || bpf_object__load(object) ||
	    !bpf_program__attach_perf_event(bpf_object__find_program_by_name(object, argv[2]),
					    event))
		err(1, "cannot attach %s", argv[2]);
	say("ready");
	while (getchar() != EOF)
		continue;
	return 0;
}
