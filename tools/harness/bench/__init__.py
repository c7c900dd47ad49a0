# SPDX-License-Identifier: GPL-2.0
"""The benchmarks behind `make bench`. docs/benchmarks.md describes the method."""
