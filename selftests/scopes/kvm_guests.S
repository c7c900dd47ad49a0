/* SPDX-License-Identifier: GPL-2.0 */
/* kvm_test's guests. They start with paging on, and the port's number in %edx. */
#include "kvm_guests.h"

#define MSR_KVM_STEAL_TIME	0x4b564d03
#define KVM_MSR_ENABLED		1

.macro send_flag
	mov	$FLAG, %esi
	outsb
.endm

	.section .rodata
	.code32
	.globl	polling_guest, remapping_guest, steal_time_guest, guests_end

polling_guest:
1:	send_flag
	cmpb	$'a', FLAG
	je	1b
	send_flag
	hlt

remapping_guest:
	send_flag
	movl	$OTHER + PTE_FLAGS, TABLE + (FLAG >> 12) * 4
	invlpg	FLAG
	send_flag
	hlt

steal_time_guest:
	mov	$MSR_KVM_STEAL_TIME, %ecx
	mov	$STEAL_TIME + KVM_MSR_ENABLED, %eax
	xor	%edx, %edx
	wrmsr
	wrmsr
	wrmsr
	hlt

guests_end:

	.section .note.GNU-stack, "", @progbits
