/* SPDX-License-Identifier: GPL-2.0 */
/* BPF without libbpf. Each function returns a result, or a negative errno. */
#ifndef FIRSTFETCH_SELFTESTS_BPF_H
#define FIRSTFETCH_SELFTESTS_BPF_H

#include <linux/bpf.h>
#include <stddef.h>

int ff_bpf(enum bpf_cmd cmd, union bpf_attr *attr);
/* Loads a getsockopt hook that allows everything, with a verbose log if @log is given. */
int ff_load_getsockopt_hook(char *log, size_t log_size);
/* Attaches such a hook to the root cgroup, for as long as this process lives. */
int ff_attach_getsockopt_hook(void);

#endif /* FIRSTFETCH_SELFTESTS_BPF_H */
