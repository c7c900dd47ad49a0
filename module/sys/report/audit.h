/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FIRSTFETCH_SYS_AUDIT_H
#define FIRSTFETCH_SYS_AUDIT_H

/* Records Rust's formatting @arguments and the current task, if auditing is on. May sleep. */
void ff_audit(const void *arguments);

#endif /* FIRSTFETCH_SYS_AUDIT_H */
