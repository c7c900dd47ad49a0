// SPDX-License-Identifier: GPL-2.0
/* The kernel's ends of a ring buffer in each direction. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} to_user SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_USER_RINGBUF);
	__uint(max_entries, 4096);
} from_user SEC(".maps");

/* Sends its argument twice, once in each of the ways to make a record. */
SEC("syscall")
int produce(int *argument)
{
	int value = *argument, *record = bpf_ringbuf_reserve(&to_user, sizeof(value), 0);

	if (!record)
		return 1;
	*record = value;
	bpf_ringbuf_submit(record, 0);
	return bpf_ringbuf_output(&to_user, &value, sizeof(value), 0);
}

static long add_record(struct bpf_dynptr *record, int *sum)
{
	int value = 0;

	bpf_dynptr_read(&value, sizeof(value), record, 0, 0);
	*sum += value;
	return 0;
}

/* Returns the sum of the records that were waiting. */
SEC("syscall")
int consume(int *argument)
{
	int sum = 0;

	bpf_user_ringbuf_drain(&from_user, add_record, &sum, 0);
	return sum;
}

char licence[] SEC("license") = "GPL";
