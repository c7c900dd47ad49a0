# SPDX-License-Identifier: GPL-2.0
"""What a reader of each table needs to know. No caption has a figure that a run measures."""

CAPTIONS = {
    "latency": """
The last three columns compare the control, the hooked kernel without the module, and the enforcing
kernel with stock.""",
    "io": """
The rows are `bw_tcp -m 10M`, `bw_unix`, `bw_pipe` and `lmdd` writing 64 MiB to tmpfs. `bw-tcp`
also shows scheduling: the reader preempts a slightly slower writer more often.""",
    "system": """
`fork` and `wait`; `pthread_create` and `pthread_join`; `fork` and `exec` of a dynamic program;
creating, writing and removing a 32-byte file; `malloc` and `free` of 4 to 128 bytes.""",
    "servers": """
A request's cost is everything the guest executes for it: the client, the server and the kernel
between them.""",
    "calls": """
The cost of one call, without its reader or reaper. A name ends in a size in bytes, a number of
descriptors or requests, or both: `16x512` is 16 parts of 512 bytes. The overhead is against the
hooked kernel without the module. "Allowed" is the most that the row's target lets the module add,
and is bold where it adds more.""",
    "events": """
What the module adds to one call, and in brackets what the hooked kernel does without it. "Strings"
are string instructions with a `rep` prefix. The last two columns are the distinct cache lines that
the kernel executes, and that it reads or writes.""",
    "exempt": """
`exempt_syscalls` names one call, which no row makes.""",
    "cgroup": """
`exempt_cgroups` names one cgroup, in which no row runs.""",
    "report": """
No row's memory changes. `getsockopt`, `recvmsg` and `execve` fetch some bytes twice.""",
    "detect": """
The settings of a trial, against the stock kernel.""",
    "tracers": """
LMBench's latency rows, with nothing attached.""",
    "lockstep": """
Two variants, on one processor, so a figure is the work of both, the monitor and the client.
bzip2 is compared with running it twice, and the others with running them once. For two variants the
MvArmor paper gives +9.1% on SPEC CINT2006, +70% for lighttpd and about +41% for beanstalkd under
its code execution policy, and +55.2% over four servers under its comprehensive one. Those are wall
time, [by another method](lockstep.md#cost).""",
    "pages": """
The test fixture makes the fetches of this table and the next three in one `ioctl`, with
`copy_from_user`. "No module" is the hooked kernel without firstfetch.ko, in the first column's
pattern. The other columns are the whole cost when enforcing, with the call's own cost shared among
its fetches.""",
    "ranges": """
The ranges start 16 bytes apart and have 8 bytes, or 24 where they overlap.""",
    "threads": """
On one processor this shows only that threads add no work; contention needs wall time.""",
    "index": """
0 is always a tree, and 4096 is here always a list. A list stays cheap while fetches come in order,
but grows without bound when they do not, so the default is chosen for many ranges in random order.
The last line is the geometric mean of how far a column is above the best figure of each line.""",
    "zero-copy": """
Payload is copied like any fetch (0), or is pinned or tracked by its extent (1).""",
    "pin-limit": """
Bytes are written to a pipe and read from it. Past the limit, payload is held only as an extent.
That keeps the promise too, and is cheaper: a pin only lets a later read succeed where it would
fail. The default covers a whole pipe of the usual size.""",
    "memory": """
Ranges, copies and pinned pages, from the module's profile, over every call of the workload and of
the shell that starts it. The profile's buckets are powers of two, so the 99th percentile is an
upper bound. `idle-thread` is what a thread keeps between calls.""",
    "rates": """
The share of all system calls that read user memory, and that read some of it twice, from the same
runs as the last table. Every `execve` reads its arguments twice, and each workload has a few from
its start, so the last column leaves those out. The SafeFetch paper counts a double fetch in 1 of
273,457 calls of LMBench, 1 of 80 of OSBench and 1 of 5,993 of Phoronix, on Linux 5.11.""",
    "engine": """
Nanoseconds per fetch, from criterion, with the call's clean-up. The `warm` and `cold` rows are per
call, and time the quick step with its data in the caches and in none. `bytes` is one fetch of that
size, and `two-threads` the same on two threads at once. `ranges` and `index` are that many small
fetches; `index` makes them in random order. `plain` is the copy alone, with no engine.""",
}
