# SPDX-License-Identifier: GPL-2.0
#
# Reads the disassembly of the module's Rust, with relocations. See jumps.mk.

function fail(what) {
	print "a quick step must jump to " what ", but " caller " calls it" > "/dev/stderr"
	failed = 1
}

function judge(target) {
	is_slow = target ~ /^firstfetch_(copy_payload|(copy|string|word)_slow)/
	is_step = target ~ /4hook5quick.*(_step|4copy4copy|4word4word|6string6string)/
	seen += is_slow
	if (is_call && (is_slow || is_step))
		fail(target)
}

# An instruction names its target, unless a relocation on the next line does.
$2 ~ /^R_/ { judge($NF); named = ""; next }
/^[0-9a-f]+ <.*>:$/ { judge(named); named = ""; caller = $2; next }
{
	judge(named)
	is_call = $2 ~ /^(callq?|blr?)$/
	named = $NF ~ /\+0x[0-9a-f]+>$/ ? "" : $NF
}

END {
	if (!seen)
		print "no jump to a slow function was found in the disassembly" > "/dev/stderr"
	exit failed || !seen
}
