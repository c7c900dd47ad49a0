// SPDX-License-Identifier: GPL-2.0
/*
 * What the execve rows run: `arguments COUNT WORD...` succeeds if COUNT words
 * arrived and the last is the first. It is static, to add little to the call.
 */
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
	return argc < 3 || atoi(argv[1]) != argc - 2 || strcmp(argv[2], argv[argc - 1]);
}
