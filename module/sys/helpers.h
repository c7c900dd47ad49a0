/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All the C that the module's Rust calls, for bindgen. It reaches macros and
 * inline functions that Rust cannot.
 */
#include "account.h"
#include "audit.h"
#include "cgroup.h"
#include "counters.h"
#include "current.h"
#include "entry.h"
#include "files.h"
#include "lock.h"
#include "memcg.h"
#include "memory.h"
#include "modules.h"
#include "pool.h"
#include "provider.h"
#include "provoke.h"
#include "ratelimit.h"
#include "rcu.h"
#include "stack.h"
#include "this_module.h"
#include "tracepoint.h"
#include "user.h"
