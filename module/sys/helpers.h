/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All the C that the module's Rust calls, for bindgen. It reaches macros and
 * inline functions that Rust cannot.
 */
#include "fs/files.h"
#include "hook/entry.h"
#include "hook/mapped.h"
#include "hook/pool.h"
#include "hook/provider.h"
#include "hook/provoke.h"
#include "hook/read.h"
#include "loader/modules.h"
#include "loader/this_module.h"
#include "mem/account.h"
#include "mem/memcg.h"
#include "mem/memory.h"
#include "process/cgroup.h"
#include "process/current.h"
#include "process/stack.h"
#include "report/audit.h"
#include "report/counters.h"
#include "report/tracepoint.h"
#include "sync/lock.h"
