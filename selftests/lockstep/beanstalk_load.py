# SPDX-License-Identifier: GPL-2.0
"""beanstalk_load.py PORT JOBS: pass jobs from one connection to another, and check each."""

import socket
import sys
from io import BufferedRWPair


def ask(connection: BufferedRWPair, request: bytes) -> list[bytes]:
    connection.write(request + b"\r\n")
    connection.flush()
    return connection.readline().split()


port, jobs = map(int, sys.argv[1:])
producer, worker = (socket.create_connection(("127.0.0.1", port)).makefile("rwb") for _ in range(2))
for number in range(jobs):
    body = b"job %d " % number * (number % 100 * 20 + 1)
    assert ask(producer, b"put 0 0 600 %d\r\n%s" % (len(body), body))[0] == b"INSERTED"
    answer, job, size = ask(worker, b"reserve")
    assert answer == b"RESERVED" and worker.read(int(size) + 2) == body + b"\r\n"
    assert ask(worker, b"delete " + job) == [b"DELETED"]
assert f"total-jobs: {jobs}\n".encode() in worker.read(int(ask(worker, b"stats")[1]))
print(jobs, "jobs")
