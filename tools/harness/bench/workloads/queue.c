// SPDX-License-Identifier: GPL-2.0
/* A client of beanstalkd. */
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "workload.h"

#define JOB_BYTES 256

static FILE *server;
static int connection;
static char job[JOB_BYTES + 1];

static void put_reserve_delete(void)
{
	char line[JOB_BYTES + 3];
	unsigned long id;

	check(dprintf(connection, "put 0 0 600 %d\r\n%s\r\n", JOB_BYTES, job) > 0);
	check(fgets(line, sizeof(line), server) && sscanf(line, "INSERTED %lu", &id) == 1);
	check(dprintf(connection, "reserve\r\n") > 0);
	check(fgets(line, sizeof(line), server) && sscanf(line, "RESERVED %lu", &id) == 1);
	check(fgets(line, sizeof(line), server) && !memcmp(line, job, JOB_BYTES));
	check(dprintf(connection, "delete %lu\r\n", id) > 0);
	check(fgets(line, sizeof(line), server) && !strcmp(line, "DELETED\r\n"));
}

void run_queue(char **args)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons(parse_count(args[1])),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	struct span span;

	connection = socket(AF_INET, SOCK_STREAM, 0);
	check(!connect(connection, (struct sockaddr *)&address, sizeof(address)));
	server = fdopen(connection, "r");
	check(server);
	memset(job, 'j', JOB_BYTES);
	span = begin_span();
	time_runs(put_reserve_delete, parse_count(args[0]), 3);
	print_span(span);
}
