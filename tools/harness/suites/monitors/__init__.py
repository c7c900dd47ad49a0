# SPDX-License-Identifier: GPL-2.0
"""Runs monitors that know nothing of firstfetch, and compares what they print."""
