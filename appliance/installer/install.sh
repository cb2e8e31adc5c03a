#!/bin/sh
# Installs the bundle that it lies in, with openssl, sed and coreutils. It takes out just enough to run
# `cofferdam bundle install`, and checks each piece against the signature before it runs any.
set -eu

fail() {
  status=$1
  shift
  echo "error: $*" >&2
  exit "$status"
}

bundle=$(cd -P -- "$(dirname -- "$0")" && pwd)
prefix=$([ "$(id -u)" = 0 ] && echo /opt/cofferdam || echo "$HOME/.local/opt/cofferdam")
trust='' previous=''
for word; do
  case $previous in --prefix) prefix=$word ;; --trust) trust=$word ;; esac
  case $word in
    --prefix=*) prefix=${word#*=} ;;
    --trust=*) trust=${word#*=} ;;
    -h | --help)
      echo "Usage: sh install.sh --trust KEY.pub [--prefix DIR] [--home DIR] [--host ADDRESS] [--port N]"
      echo "                     [--engine ADDRESS] [--foreground] [--cpu] [--allow-older] [--json]"
      exit 0
      ;;
  esac
  previous=$word
done

# A release that is there already checks the bundle against the keys that the site trusts.
if "$prefix/current/cofferdam" --version >/dev/null 2>&1; then
  exec "$prefix/current/cofferdam" bundle install "$bundle" --prefix "$prefix" "$@"
fi
[ ! -f "$prefix/trust.pem" ] || trust=$prefix/trust.pem
[ -n "$trust" ] || fail 2 "Give --trust, with the public key that came apart from the bundle."
[ -f "$trust" ] && [ -r "$trust" ] || fail 2 "Cannot read the key $trust."
command -v openssl >/dev/null || fail 3 "openssl is not installed."

# Under the prefix, since /tmp may forbid running programs.
(umask 022 && mkdir -p -- "$prefix") && work=$(mktemp -d "$(cd -P -- "$prefix" && pwd)/.boot.XXXXXX") ||
  fail 2 "Cannot write in $prefix. Run this as root, or give --prefix."
trap 'rm -rf "$work"; rmdir -- "$prefix" 2>/dev/null || true' EXIT
trap 'exit 130' HUP INT TERM

# Copies are checked and used, so that the medium cannot change them in between.
for name in SHA256SUMS SHA256SUMS.sig manifest.json boot.txt unpack.cjs; do
  [ -f "$bundle/$name" ] || fail 1 "$name is missing."
  cp "$bundle/$name" "$work/"
done
keys=$(LC_ALL=C tr -cd '!-~' <"$trust")
case $keys in *PRIVATEKEY*) fail 2 "$trust is a private key. Give the public one, and keep this on the connected side." ;; esac
readable='' signed=''
for key in $(printf %s "$keys" | sed 's/-----BEGINPUBLICKEY/\n&/g' | sed -n 's|^-----BEGINPUBLICKEY-----\([A-Za-z0-9+/=]*\)-.*|\1|p'); do
  printf %s "$key" | openssl base64 -d -A | openssl pkey -pubin -inform DER -out "$work/key" 2>/dev/null || continue
  readable=yes
  if openssl dgst -sha384 -verify "$work/key" -signature "$work/SHA256SUMS.sig" "$work/SHA256SUMS" >/dev/null 2>&1; then
    signed=yes
  fi
done
[ -n "$readable" ] || fail 2 "$trust holds no public key in PEM."
[ -n "$signed" ] || fail 1 "SHA256SUMS or SHA256SUMS.sig was altered, or the bundle was not signed by the key in $trust."

damaged() {
  (cd "$bundle" && sha256sum --check --quiet "$work/SHA256SUMS" >&2) ||
    fail 1 "The bundle is damaged. Copy the files named above again."
  fail 3 "The bundle is whole, but could not be unpacked in $prefix. Is its disk full?"
}
(cd "$work" && sed -En '/  (manifest.json|boot.txt|unpack.cjs)$/p' SHA256SUMS | sha256sum --check --status) || damaged
[ -s "$work/boot.txt" ] || fail 2 "This bundle is an update, and $prefix holds no working release. Install a full bundle first."

while read -r kind path first offset bytes; do
  case $kind in
    machine) [ "$(uname -sm)" = "Linux $path" ] || fail 3 "The bundle is for Linux $path, and this is $(uname -sm)." ;;
    glibc)
      found=$(getconf GNU_LIBC_VERSION 2>/dev/null) || found='no glibc'
      [ "$found" != 'no glibc' ] && printf '%s\n' "$path" "${found#* }" | sort -C -V ||
        fail 3 "The bundle needs glibc $path or later, and this host has $found."
      ;;
    part)
      mkdir -p "$(dirname "$work/$path")"
      dd if="$bundle/$first" iflag=skip_bytes,count_bytes skip="$offset" count="$bytes" bs=4M status=none >>"$work/$path" || damaged
      ;;
    hash)
      [ "$(openssl dgst -sha256 -r <"$work/$path")" = "$first *stdin" ] || damaged
      chmod 755 "$work/$path"
      ;;
  esac
done <"$work/boot.txt"

unset NODE_OPTIONS
LD_LIBRARY_PATH=$work/lib "$work/runtime/bin/node" --version >/dev/null ||
  fail 3 "The bundle's Node does not run in $prefix. Is that mounted noexec, or does fapolicyd forbid it?"
LD_LIBRARY_PATH=$work/lib "$work/runtime/bin/node" "$work/unpack.cjs" "$bundle" || damaged
"$work/cofferdam" bundle install "$bundle" --prefix "$prefix" "$@"
