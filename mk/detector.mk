# SPDX-License-Identifier: GPL-2.0

.PHONY: test-boot-off survey
TEST_STEPS += test-boot-off

test-boot-off: build-selftests ## test a boot with firstfetch=off
	@tools/vm --kernel $(KERNEL) --append firstfetch=off -- \
		build/selftests/kselftest/firstfetch/boot_off.sh

survey: setup-test setup-stress module ## list the double fetches that stock kernel code makes
	@suites=$$(tools/upstream/build) && \
		tools/vm --timeout 900 --load=mode=detect -- tools/detector/survey "$$suites"
