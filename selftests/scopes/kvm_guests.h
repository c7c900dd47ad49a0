/* SPDX-License-Identifier: GPL-2.0 */
/* The memory layout of kvm_test's guests. */
#ifndef FIRSTFETCH_SELFTESTS_KVM_GUESTS_H
#define FIRSTFETCH_SELFTESTS_KVM_GUESTS_H

#define CODE		0x1000
#define DIRECTORY	0x2000
#define TABLE		0x3000
#define FLAG		0x4000
#define OTHER		0x5000
#define STEAL_TIME	0x6000

#define PTE_FLAGS	0x63	/* present, writable, accessed, dirty */

#ifndef __ASSEMBLER__
extern const char polling_guest[], remapping_guest[], steal_time_guest[], guests_end[];
#endif

#endif /* FIRSTFETCH_SELFTESTS_KVM_GUESTS_H */
