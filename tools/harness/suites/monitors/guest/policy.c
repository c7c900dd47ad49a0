// SPDX-License-Identifier: GPL-2.0
/* policy OBJECT COMMAND...: runs a command under policy.bpf.c, and prints its four counts. */
#include <bpf/libbpf.h>
#include <err.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct bpf_object *object = argc > 2 ? bpf_object__open(argv[1]) : NULL;
	struct bpf_program *program;
	struct {
		unsigned long plain, flipped, disagreed, unbound;
		int pid, len;
	} *count;
	int status;

	if (!object || bpf_object__load(object))
		errx(1, "cannot load the policy");
	bpf_object__for_each_program(program, object) {
		if (!bpf_program__attach(program))
			errx(1, "cannot attach the policy");
	}
	count = mmap(NULL, sizeof(*count), PROT_READ | PROT_WRITE, MAP_SHARED,
		     bpf_object__find_map_fd_by_name(object, ".bss"), 0);
	if (count == MAP_FAILED)
		err(1, "cannot map the counts");
	if (!fork()) {
		count->pid = getpid();
		execvp(argv[2], argv + 2);
		err(127, "cannot run %s", argv[2]);
	}
	if (wait(&status) < 0 || status)
		errx(1, "the command failed");
	printf("%lu %lu %lu %lu\n", count->plain, count->flipped, count->disagreed, count->unbound);
	return 0;
}
