// SPDX-License-Identifier: GPL-2.0
#include <linux/audit.h>

#include "audit.h"

void ff_audit(const void *arguments)
{
	struct audit_buffer *record;

	if (!audit_enabled)
		return;
	record = audit_log_start(audit_context(), GFP_KERNEL, AUDIT_KERNEL);
	if (!record)
		return;
	audit_log_format(record, "module=" KBUILD_MODNAME " %pA", arguments);
	audit_log_task_info(record);
	audit_log_format(record, " res=1");
	audit_log_end(record);
}
