# SPDX-License-Identifier: GPL-2.0
"""Real programs. A figure covers the client, the server and the kernel between them."""

from .. import parsers
from ..model import Method, Row
from . import compiler

#: The rows that the targets for servers are about.
SERVERS = ("nginx", "apache", "redis-get", "redis-set")
PIPELINED = ("redis-get-pipelined", "redis-set-pipelined")
PIPELINE = 16
PAGE_SIZE = 3000
GIT_FILES = 100

_NGINX = ("/usr/sbin/nginx",)
_APACHE = (
    "/usr/sbin/apache2",
    "/usr/lib/apache2/modules/mod_mpm_event.so",
    "/usr/lib/apache2/modules/mod_authz_core.so",
)
_REDIS = ("/usr/bin/redis-server", "/usr/bin/redis-benchmark", "/usr/bin/redis-cli")


def web(name: str, server: str, needs: tuple[str, ...], method: Method, connections: int) -> Row:
    """A row in which wrk fetches a page from `server`, a command that listens on port 8080."""
    # wrk takes whole seconds only, but on SIGINT it stops at its next 100 ms tick.
    short, long = (0.07, 0.17) if method is Method.INSTRUCTIONS else (0.5, 2.5)
    return Row(
        id=name,
        group="servers",
        per="request",
        script=f"""
            url=http://127.0.0.1:8080/page.html
            load() {{
                workload measure timeout --foreground --preserve-status -s INT "$1" \\
                    wrk -t 1 -c {connections} -d 1h -s /bench/wrk.lua $url
            }}
            pair() {{
                load {short}
                load {long}
            }}
            yes firstfetch | head -c {PAGE_SIZE} >page.html
            {server} &
            await_port 8080
            wget -q -O - $url | cmp - page.html
            load {short} >/dev/null
            repeat pair""",
        parse=parsers.wrk(PAGE_SIZE),
        needs=(*needs, "/usr/bin/wrk", "/usr/bin/timeout"),
        batch=True,
    )


def _redis(name: str, command: str, connections: int, pipeline: int = 1) -> Row:
    # Whole pipelines, or the server would get more requests than were asked for.
    short, more = (200, 2000) if pipeline == 1 else (20 * pipeline, 1000 * pipeline)
    return Row(
        id=name,
        group="servers",
        per="request",
        script=f"""
            load() {{
                echo "requests=$1"
                workload measure redis-benchmark -q -c {connections} -P {pipeline} \\
                    -n "$1" -t {command}
            }}
            pair() {{
                load {short}
                load $(({short} + {more} * SCALE))
            }}
            redis-server --bind 127.0.0.1 --save '' >log &
            await_port 6379
            redis-benchmark -q -c {connections} -n 200 -t set,get >/dev/null
            redis-cli config resetstat
            repeat pair
            served=$(redis-cli info commandstats |
                sed -n 's/^cmdstat_{command}:calls=\\([0-9]*\\),.*,failed_calls=0.*/\\1/p')
            expect "requests served" $((RUNS * ({2 * short} + {more} * SCALE))) "$served\"""",
        parse=parsers.per_request,
        needs=_REDIS,
        batch=True,
    )


def _git() -> Row:
    return Row(
        id="git",
        group="servers",
        per="sequence",
        script=f"""
            git config --global user.name bench
            git config --global user.email bench@localhost
            git config --global maintenance.auto false
            mkdir tree
            cd tree
            seq {GIT_FILES * 200} | awk '{{ print >("file" NR % {GIT_FILES}) }}'
            sleep 1
            sequence() {{
                workload measure sh -ec '
                    git init -q -b main --template=
                    git add .
                    git commit -q -m files
                    git status --short
                    git log --stat >/dev/null'
                expect "files committed" {GIT_FILES} "$(git ls-tree HEAD | wc -l)"
                rm -r .git
            }}
            repeat sequence""",
        parse=parsers.elapsed,
        needs=("/usr/bin/git",),
        batch=True,
    )


def _sqlite() -> Row:
    return Row(
        id="sqlite",
        group="servers",
        per="commit",
        script="""
            load() {
                echo "requests=$1"
                sqlite3 db 'CREATE TABLE log(id INTEGER PRIMARY KEY, entry TEXT)'
                seq "$1" | sed "s/.*/INSERT INTO log VALUES(&, 'entry number &');/" >commits
                workload measure sqlite3 -bail db <commits
                expect "rows committed" "$1" "$(sqlite3 db 'SELECT count(*) FROM log')"
                rm db
            }
            pair() {
                load 10
                load $((10 + 200 * SCALE))
            }
            repeat pair""",
        parse=parsers.per_request,
        needs=("/usr/bin/sqlite3",),
        batch=True,
    )


def rows(method: Method) -> list[Row]:
    """The web servers, Redis, SQLite, git, a compiler and small TCP messages."""
    nginx = "nginx -e stderr -c /bench/nginx.conf"
    apache = "apache2 -DFOREGROUND -f /bench/apache.conf"
    return [
        web("nginx", nginx, _NGINX, method, 1),
        web("apache", apache, _APACHE, method, 1),
        _redis("redis-get", "get", 1),
        _redis("redis-set", "set", 1),
        _redis("redis-get-pipelined", "get", 1, PIPELINE),
        _redis("redis-set-pipelined", "set", 1, PIPELINE),
        _sqlite(),
        _git(),
        compiler.row(),
        Row("writev-tcp", "servers", "message", "workload writev 40", parsers.costs(), batch=True),
    ]
