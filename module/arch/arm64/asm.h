/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's own assembly, from which asm.mk makes Rust macros. */
#include <asm/asm-extable.h>

RUST_MACRO(on_fault, _ASM_EXTABLE_UACCESS(FROM, TO))
