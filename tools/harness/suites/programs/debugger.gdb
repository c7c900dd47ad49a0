# SPDX-License-Identifier: GPL-2.0
set print thread-events off
handle SIGUSR1 nostop noprint pass
break sum
run
print numbers[0]@3
set var numbers[1999] = 214
delete
finish
break on_signal
continue
set var signals = 40
generate-core-file core
continue
