// SPDX-License-Identifier: GPL-2.0
#include "../../examples/driver/twice.c"
