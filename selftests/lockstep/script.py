# SPDX-License-Identifier: GPL-2.0
"""A Python program with files, a child, a socket, a signal, time and chance in it."""

import collections
import hashlib
import json
import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
import time

with open(sys.argv[1]) as text:
    words = collections.Counter(text.read().split())
print(json.dumps(sorted(words.items())[:20]))

with tempfile.NamedTemporaryFile("w") as scratch:
    # These differ from run to run, but must not between variants.
    print(time.time(), random.random(), os.getpid(), hash("text"), set(words), file=scratch)
    print(sorted(words), file=scratch, flush=True)
    last = subprocess.check_output(["tail", "-n", "1", scratch.name])
print(hashlib.sha256(last).hexdigest())

near, far = socket.socketpair()
signal.signal(signal.SIGALRM, lambda *_: near.send(b"rung"))
signal.setitimer(signal.ITIMER_REAL, 0.1)
print(far.recv(9))
