#!/usr/bin/env bash
# tarball.sh BUILD VERSION: packs the sources. The same sources give the same bytes.
set -euo pipefail
name=rankpipe-$2
tarball=$1/$name.tar.gz

# Outside a repository, as in an unpacked tarball, all files in these places are sources.
if [ -e .git ]; then
	sources() { git ls-files -z; }
	: "${SOURCE_DATE_EPOCH:=$(git log -1 --format=%ct)}"
else
	sources() { find .ci .clang-* .gitignore GNUmakefile README cmd include lib man test ! -type d -print0; }
	: "${SOURCE_DATE_EPOCH:=$(date -r GNUmakefile +%s)}"
fi

mkdir -p "$1"
trap 'rm -f "$tarball.new"' EXIT
sources | LC_ALL=C sort -z |
	tar -c --null -T - --format=ustar --transform "s,^,$name/,S" --mtime "@$SOURCE_DATE_EPOCH" \
		--owner 0 --group 0 --numeric-owner --mode u+w,go-w,a+rX,a-s |
	gzip -9n >"$tarball.new"
mv "$tarball.new" "$tarball"
echo "$tarball"
