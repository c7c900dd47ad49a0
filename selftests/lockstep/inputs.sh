#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Makes the inputs of programs.txt in the current directory, from files that Debian ships.
set -euo pipefail

mkdir tree tree/below
cp /usr/share/common-licenses/* tree
ln -s ../GPL-2 tree/below/link
cp /usr/share/xml/iso-codes/iso_3166-1.xml countries.xml
cp /usr/share/iso-codes/json/iso_3166-1.json countries.json
seq 100000 | shuf --random-source=/bin/bash >numbers
echo 'scale = 200; 4 * a(1); quit' | tr ';' '\n' >pi.bc
cat >names.xsl <<-'END'
	<stylesheet version="1.0" xmlns="http://www.w3.org/1999/XSL/Transform">
	<template match="*[@name]"><value-of select="@name"/></template>
	</stylesheet>
END

gs -q -dBATCH -dNOPAUSE -sDEVICE=pdfwrite -o spec.pdf --permit-file-read=tree/ -- gslp.ps tree/GPL-3 &>/dev/null
pdftoppm -r 50 -singlefile spec.pdf page
pdftoppm -r 50 -singlefile -png spec.pdf page
ppm2tiff -c lzw page.ppm page.tif
cjpeg page.ppm >page.jpg
cwebp -quiet page.png -o page.webp
head -c 200000 /bin/bash | flac --silent --endian=little --sign=signed --channels=2 --bps=16 \
	--sample-rate=44100 --force-raw-format -o tone.flac -
oggenc --quiet tone.flac

bsdtar -acf tree.zip tree
bsdtar -cf tree.cpio --format=newc tree
xz -k1 numbers
zstd -q numbers
git -C tree init -q
git -C tree add GPL-2
git -C tree -c user.name=test -c user.email=test@localhost commit -qm licence
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=localhost \
	-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem 2>/dev/null
