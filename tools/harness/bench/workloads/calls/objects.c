// SPDX-License-Identifier: GPL-2.0
/* Calls that take a whole object from user memory: a path, a message or arguments. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/msg.h>
#include <sys/stat.h>
#include <unistd.h>

#include "calls.h"

#define NAME_LENGTH 24
#define PROGRAM "/bench/arguments"

static char *path;

/* Makes directories within each other, until their path has @size bytes. */
static void open_path(void)
{
	path = strndup(expected, size);
	check(path);
	for (size_t i = NAME_LENGTH; i < size - 1; i += NAME_LENGTH) {
		path[i] = '\0';
		check(!mkdir(path, 0700));
		path[i] = '/';
	}
	check(!mkdir(path, 0700));
}

static void make_access(void)
{
	check(!access(path, X_OK));
}

static struct msgbuf *sent, *received;
static int queue;

static void remove_queue(void)
{
	msgctl(queue, IPC_RMID, NULL);
}

static void open_queue(void)
{
	struct msqid_ds status;

	queue = msgget(IPC_PRIVATE, 0600);
	check(queue >= 0);
	atexit(remove_queue);
	check(!msgctl(queue, IPC_STAT, &status));
	status.msg_qbytes = batch * size;
	check(!msgctl(queue, IPC_SET, &status));

	sent = malloc(sizeof(*sent) + size);
	received = malloc(sizeof(*received) + size);
	check(sent && received);
	sent->mtype = 1;
	memcpy(sent->mtext, expected, size);
}

static void make_msgsnd(void)
{
	check(!msgsnd(queue, sent, size, IPC_NOWAIT));
}

static void drain_queue(void)
{
	for (size_t i = 0; i < batch; i++) {
		check(msgrcv(queue, received, size, 0, IPC_NOWAIT) == (ssize_t)size);
		check(!memcmp(received->mtext, expected, size));
	}
}

static char **arguments;

static void open_arguments(void)
{
	arguments = calloc(count + 3, sizeof(*arguments));
	check(arguments);
	arguments[0] = PROGRAM;
	check(asprintf(&arguments[1], "%zu", count) > 0);
	for (size_t i = 0; i < count; i++) {
		arguments[2 + i] = strndup(expected, size);
		check(arguments[2 + i]);
	}
}

/* Includes the vfork(), and the short life of the program. Every argument is fetched twice. */
static void make_execve(void)
{
	pid_t pid = vfork();

	if (!pid) {
		execve(PROGRAM, arguments, (char *[]) { NULL });
		_exit(127);
	}
	check(pid > 0);
	wait_for_success(pid);
}

const struct call object_calls[] = {
	{ "access", open_path, NULL, make_access, NULL },
	{ "msgsnd", open_queue, NULL, make_msgsnd, drain_queue },
	{ "execve", open_arguments, NULL, make_execve, NULL },
	{ },
};
