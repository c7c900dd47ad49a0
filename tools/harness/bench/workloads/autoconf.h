/* SPDX-License-Identifier: GPL-2.0 */
/* All the configuration that the files of the kernel-compile row need. */
#define CONFIG_64BIT 1
#define CONFIG_X86 1
#define CONFIG_X86_64 1
