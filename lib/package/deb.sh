#!/usr/bin/env bash
# deb.sh BUILD VERSION: makes a package of what is installed in BUILD/deb/debian/rankpipe.
set -euo pipefail
umask 022
command -v dpkg-shlibdeps >/dev/null || { echo 'make deb needs dpkg-dev; make deps deb installs it.' >&2 && exit 2; }
version=$2
architecture=$(dpkg --print-architecture)
package=rankpipe_${version}_$architecture.deb

# dpkg-shlibdeps wants to stand in a source package.
cd "$1/deb"
touch debian/control
root=debian/rankpipe
mkdir "$root/DEBIAN"
echo "librankpipe ${version%.*} rankpipe (>= $version)" >"$root/DEBIAN/shlibs"
echo 'activate-noawait ldconfig' >"$root/DEBIAN/triggers"

programs=()
for file in "$root"/usr/bin/* "$root"/usr/lib/*.so*; do
	[ -L "$file" ] || [ "$(head -c 2 "$file")" = '#!' ] || programs+=("$file")
done
strip --strip-unneeded --remove-section=.comment "${programs[@]}"
strip --strip-debug "$root"/usr/lib/*.a
gzip -9n "$root"/usr/share/man/*/*

# The C++ runtime, for its demangler, is loaded only once a name needs it.
depends=$(dpkg-shlibdeps -O --warnings=0 "${programs[@]}" | sed -n 's/^shlibs:Depends=//p')', libstdc++6'
case $depends in
*libopenmpi*) depends+=', openmpi-bin' ;;
*libmpich*) depends+=', mpich' ;;
esac

cat >"$root/DEBIAN/control" <<END
Package: rankpipe
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-unknown} <${DEBEMAIL:-unknown@rankpipe.invalid}>
Installed-Size: $(du -sk --apparent-size "$root/usr" | cut -f 1)
Depends: $depends
Suggests: bash-completion, make, pkg-config, zlib1g-dev
Section: devel
Priority: optional
Description: filters that tell where an MPI job is stuck and where its time goes
 Small Unix filters that measure an MPI program without a rebuild, take and
 merge its stacks, explain deadlocks, and compare runs. They pass one
 line-based record format through pipes. With a C library for more filters.
END
(cd "$root" && find usr -type f -print0 | LC_ALL=C sort -z | xargs -0 md5sum >DEBIAN/md5sums)
find "$root" -type d -exec chmod 00755 {} +
dpkg-deb --root-owner-group --build "$root" "../$package" >/dev/null
echo "$1/$package"
