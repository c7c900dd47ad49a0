# SPDX-License-Identifier: GPL-2.0
#
# Reads the disassembly of the module's Rust, with relocations. See jumps.mk.

function fail(what) {
	print "a quick step must jump to " what ", but " caller " calls it" > "/dev/stderr"
	failed = 1
}

/^[0-9a-f]+ <.*>:$/ { caller = $2; next }

# A call within the file names its target, and any other has a relocation on the next line.
{
	is_relocation = $2 ~ /^R_/
	if (!is_relocation)
		is_call = $2 ~ /^(callq?|blr?)$/
	is_slow = is_relocation && $NF ~ /^firstfetch_(copy_payload|(copy|string|word)_slow)/
	is_step = $NF ~ /4hook5quick.*(_step|4copy4copy|4word4word|6string6string)/ && $NF !~ /\+0x[0-9a-f]+>$/
	seen += is_slow
	if (is_call && (is_slow || is_step))
		fail($NF)
}

END {
	if (!seen)
		print "no jump to a slow function was found in the disassembly" > "/dev/stderr"
	exit failed || !seen
}
