#include "unit.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "proc/cgroup.h"

#define ID "4f1c9e7a02b86d35c1e0a9f47b3d28e6590c7a1fd4b2e8360a9c5d7e1f3b6a82"
#define UNIT "/system.slice/shop@2.service"
#define DOCKER "/docker/" ID
#define POD "/kubepods/burstable/pod7c1d2e3f-4a5b-4c6d-8e9f-0a1b2c3d4e5f/" ID
#define POD_SLICE "kubepods-besteffort-pod7c1d2e3f_4a5b_4c6d_8e9f_0a1b2c3d4e5f.slice"
#define POD_SCOPE \
	"/kubepods.slice/kubepods-besteffort.slice/" POD_SLICE "/cri-containerd-" ID ".scope"
/* From a kubelet that has the systemd driver, and a containerd that has not. */
#define POD_WITH_COLONS "/system.slice/containerd.service/" POD_SLICE ":cri-containerd:" ID

/* The v1 lines. systemd uses a controller only for the units that need it. */
#define V1_UNIT(path)                                                                            \
	"12:cpuset:/\n11:pids:" path "\n10:rdma:/\n9:blkio:/system.slice\n8:memory:" path        \
	"\n4:cpu,cpuacct:/system.slice\n3:freezer:/\n2:net_cls,net_prio:/\n1:name=systemd:" path \
	"\n"
#define V1_CONTAINER(path)                                                                        \
	"12:cpuset:" path "\n11:pids:" path "\n10:rdma:/\n8:memory:" path "\n4:cpu,cpuacct:" path \
	"\n1:name=systemd:" path "\n"

static void check(const char *text, const char *path, const char *service, const char *container)
{
	AUTO_FREE char *chosen = cgroup_choose_path(text);

	assert_non_null(chosen);
	assert_string_equal(chosen, path);

	AUTO_FREE char *unit = cgroup_service(chosen);
	AUTO_FREE char *id = cgroup_container_id(chosen);

	assert_string_equal(unit ?: "", service);
	assert_string_equal(id ?: "", container);
}

TEST(a_service_is_found_in_each_layout)
{
	check("0::" UNIT "\n", UNIT, "shop", "");
	check(V1_UNIT(UNIT), UNIT, "shop", "");
	check(V1_UNIT(UNIT) "0::" UNIT "\n", UNIT, "shop", "");
	/* Once anything has mounted cgroup2 on a v1 host, every process has this last line. */
	check(V1_UNIT(UNIT) "0::/\n", UNIT, "shop", "");
	check(V1_UNIT(UNIT) "0::/moved\n", "/moved", "", "");
}

TEST(a_container_is_found_in_each_layout)
{
	check("0::/system.slice/docker-" ID ".scope\n", "/system.slice/docker-" ID ".scope", "",
	      ID);
	check("0::" POD_SCOPE "\n", POD_SCOPE, "", ID);
	check(V1_CONTAINER(DOCKER), DOCKER, "", ID);
	check(V1_CONTAINER(POD_SCOPE) "0::/\n", POD_SCOPE, "", ID);
	check(V1_CONTAINER(POD_WITH_COLONS), POD_WITH_COLONS, "", ID);
	check(V1_CONTAINER(DOCKER) "0::" DOCKER "\n", DOCKER, "", ID);
	check("3:memory:" DOCKER "\n2:cpu:" DOCKER "\n1:name=openrc:/docker\n", DOCKER, "", ID);
}

TEST(a_container_is_not_taken_for_its_runtimes_service)
{
	check(V1_CONTAINER(DOCKER) "0::/system.slice/docker.service\n", DOCKER, "", ID);
	check(V1_CONTAINER(POD) "0::/system.slice/containerd.service\n", POD, "", ID);
}

TEST(a_service_in_a_container_has_both_labels)
{
	check("4:memory:" DOCKER "\n1:name=systemd:" DOCKER UNIT "\n0::/\n", DOCKER UNIT, "shop",
	      ID);
}

TEST(the_root_is_a_path_and_other_text_is_not)
{
	check("0::/\n", "/", "", "");
	check(V1_UNIT("/"), "/", "", "");
	assert_null(cgroup_choose_path(""));
	assert_null(cgroup_choose_path("0\n0:\n\n2:cpu:/batch\n"));
}

static void write_in(int directory, const char *name, const char *text)
{
	AUTO_CLOSE int fd = openat(directory, name, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	append(fd, text, strlen(text));
}

TEST(the_v1_paths_of_an_exiting_process_are_not_believed)
{
	char folder[] = "/tmp/jitprof-test-XXXXXX";
	AUTO_CLOSE int directory = open(mkdtemp(folder), O_PATH);
	const struct proc proc = { .directory = directory };

	write_in(directory, "cgroup", V1_UNIT("/") "0::/system.slice/docker.service\n");
	write_in(directory, "stat", "70 (a) b) S 1 70 70 0 -1 4194560 215");

	AUTO_FREE char *running = cgroup_of_process(&proc);

	write_in(directory, "stat", "70 (a) b) R 1 70 70 0 -1 4194564 215");

	AUTO_FREE char *exiting = cgroup_of_process(&proc);

	unlinkat(directory, "cgroup", 0);
	unlinkat(directory, "stat", 0);
	rmdir(folder);
	assert_string_equal(running, "/system.slice/docker.service");
	assert_null(exiting);
}

RUN(T(the_v1_paths_of_an_exiting_process_are_not_believed), T(a_service_is_found_in_each_layout),
    T(a_container_is_found_in_each_layout), T(a_container_is_not_taken_for_its_runtimes_service),
    T(a_service_in_a_container_has_both_labels), T(the_root_is_a_path_and_other_text_is_not))
