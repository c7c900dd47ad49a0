# SPDX-License-Identifier: GPL-2.0
"""job.py SIGNAL TARGET WRAPPER...: play a shell whose job is stopped and then continued.

TARGET gets both signals: the job's "group", the "wrapper", or the "command" within it.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path

name, target, *wrapper = sys.argv[1:]
job = subprocess.Popen(
    ["env", "--default-signal", *wrapper, "sh", "-c", "echo $$; read -r line; exit 5"],
    stdin=subprocess.PIPE,
    stdout=subprocess.PIPE,
    process_group=0,
)
assert job.stdin and job.stdout
command = int(job.stdout.readline())
pid = {"group": -job.pid, "wrapper": job.pid, "command": command}[target]

os.kill(pid, signal.Signals[name])
_, status = os.waitpid(job.pid, os.WUNTRACED)
assert Path(f"/proc/{command}/stat").read_text().split()[2] in "Tt"
os.kill(pid, signal.SIGCONT)
assert os.WIFCONTINUED(os.waitpid(job.pid, os.WCONTINUED)[1])
job.stdin.close()
print(signal.Signals(os.WSTOPSIG(status)).name, job.wait())
