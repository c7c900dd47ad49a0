// SPDX-License-Identifier: GPL-2.0
/*
 * Audit's record of an execve. Since the fix of CVE-2016-6136, the kernel measures
 * each argument and then copies it, and the length serves only as a label. The race
 * counts the records whose label is not the length of their text.
 *
 * This program becomes the audit daemon, and leaves auditing on.
 */
#include <errno.h>
#include <linux/audit.h>
#include <linux/netlink.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "history.h"

/* More than one record holds, or the kernel would not log the length. */
#define ARGUMENT_SIZE	8192
/* The field of /proc/PID/stat. */
#define ARG_END		49

static struct {
	struct nlmsghdr header;
	char text[2 * ARGUMENT_SIZE];
} message;

static void tell(int audit, int type, const void *data, size_t len)
{
	message.header = (struct nlmsghdr){ NLMSG_LENGTH(len), type, NLM_F_REQUEST };
	memcpy(message.text, data, len);
	if (send(audit, &message, NLMSG_LENGTH(len), 0) < 0)
		ff_die("cannot configure audit");
}

/* Has the kernel record each execve of this program's children. Returns the socket. */
static int become_daemon(void)
{
	int audit = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_AUDIT);
	struct timeval patience = { FF_PATIENCE };
	struct audit_status status = {
		.mask = AUDIT_STATUS_ENABLED | AUDIT_STATUS_PID,
		.enabled = 1,
		.pid = getpid(),
	};
	struct audit_rule_data rule = {
		.flags = AUDIT_FILTER_EXIT,
		.action = AUDIT_ALWAYS,
		.mask[AUDIT_WORD(SYS_execve)] = AUDIT_BIT(SYS_execve),
		.field_count = 1,
		.fields = { AUDIT_PPID },
		.values = { getpid() },
		.fieldflags = { AUDIT_EQUAL },
	};

	if (setsockopt(audit, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)))
		ff_die("cannot open an audit socket");
	tell(audit, AUDIT_SET, &status, sizeof(status));
	tell(audit, AUDIT_ADD_RULE, &rule, sizeof(rule));
	return audit;
}

/* Reads up to the end of the next execve's records. Returns whether they contradict themselves. */
static bool label_is_wrong(int audit)
{
	long label = -1, digits = 0;

	while (label < 0 || message.header.nlmsg_type != AUDIT_EOE) {
		ssize_t len = recv(audit, &message, sizeof(message) - 1, 0);
		const char *at;

		if (len < 0)
			ff_die("audit sends no record");
		((char *)&message)[len] = '\0';
		if (message.header.nlmsg_type != AUDIT_EXECVE)
			continue;
		at = strstr(message.text, " a1_len=");
		if (at)
			label = atol(at + strlen(" a1_len="));
		for (at = message.text; (at = strstr(at, "]="));)
			digits += strspn(at += 2, "0123456789ABCDEF");
	}
	/* Two digits for each byte, with the last one or without. */
	errno = EBADMSG;
	if (digits / 2 != ARGUMENT_SIZE && digits / 2 != ARGUMENT_SIZE - 1)
		ff_die("the records have %ld digits", digits);
	return label != digits;
}

static void await_stop(pid_t child)
{
	int status;

	if (waitpid(child, &status, 0) != child || !WIFSTOPPED(status))
		ff_die("the child did not stop");
}

/* Returns a child that is stopped in execve: it has its new memory, and audit has not read it. */
static pid_t start_exec(void)
{
	static char argument[ARGUMENT_SIZE + 1];
	pid_t child = fork();

	if (!child) {
		memset(argument, 'x', ARGUMENT_SIZE);
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		raise(SIGSTOP);
		_exit(execl("/proc/self/exe", "racer", argument, NULL));
	}
	await_stop(child);
	ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL);
	ptrace(PTRACE_CONT, child, 0, 0);
	await_stop(child);
	return child;
}

static char *end_of_arguments(pid_t pid)
{
	char path[64], text[1024], *at;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	if (ff_read_file(path, text, sizeof(text)) <= 0)
		ff_die("cannot read %s", path);
	/* The second field is the name, in brackets. */
	at = strrchr(text, ')');
	for (int field = 2; field < ARG_END; field++)
		at = strchr(at + 1, ' ');
	return (char *)strtoul(at, NULL, 10);
}

/* The new program has no second thread yet, so its parent keeps changing the last character. */
static bool call_execve(void)
{
	static int audit;
	struct iovec last;
	pid_t child;

	audit = audit ?: become_daemon();
	child = start_exec();
	last = (struct iovec){ end_of_arguments(child) - 2, 1 };
	ptrace(PTRACE_SYSCALL, child, 0, 0);
	for (unsigned int i = 0; !waitpid(child, NULL, WNOHANG); i++)
		if (process_vm_writev(child, &(struct iovec){ &"x"[i & 1], 1 }, 1, &last, 1, 0) != 1)
			ff_die("cannot write to the child");
	kill(child, SIGKILL);
	ff_wait(child);
	return label_is_wrong(audit);
}

const struct bug bug_audit = {
	.name = "CVE-2016-6136",
	.field = "execve's argument, as audit logs it",
	.call = call_execve,
	.calls = 100,
};
