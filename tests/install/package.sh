#!/bin/bash
# Usage: tests/install/package.sh FILE.deb
# Lints the package, then installs it, does the main job and purges it, in a throwaway overlay of
# this system. Needs root, for the mounts.
set -euo pipefail

speech=/usr/share/pocketsphinx/test/data/cards/001.wav

check() {
    cd /tmp
    dpkg --purge sparsefeat 2>/dev/null
    dpkg --install package.deb
    getent group sparsefeat
    [[ -f /lib/systemd/system/sparsefeatd.socket && -f /etc/sparsefeat/sparsefeatd.conf ]]
    [[ -z $(find /etc/systemd -name 'sparsefeat*') ]]

    [[ -f /usr/share/man/man1/sparsefeat.1.gz && -f /usr/share/man/man8/sparsefeatd.8.gz ]]
    [[ -f /usr/share/bash-completion/completions/sparsefeatd ]]

    export SPARSEFEAT_SOCKET=/tmp/socket
    sparsefeatd --config /etc/sparsefeat/sparsefeatd.conf &
    local daemon=$!
    timeout 30 sh -c 'until sparsefeat status >/dev/null 2>&1; do sleep 0.1; done'
    sparsefeat stream "$speech" -o streamed.f32
    sparsefeat extract "$speech" -o - --format raw | cmp - streamed.f32
    (($(stat -c %s streamed.f32) == 108 * 512 * 4))
    for pair in client:sparsefeat-client in_process:sparsefeat; do
        read -ra flags < <(pkg-config --cflags --libs "${pair#*:}")
        cc "/usr/share/doc/sparsefeat/examples/${pair%:*}.c" "${flags[@]}" -o example
        ./example <"$speech" | cmp - streamed.f32
    done
    kill "$daemon"
    wait "$daemon"

    dpkg --purge sparsefeat
    find /.changes -name '*sparsefeat*' -not -type c | diff /dev/null -
    echo "The package installed, ran and purged cleanly."
}

# In its own mount and process namespaces, with an empty /run, it cannot reach the system's init.
in_overlay() {
    local root=$2/root
    mount -t tmpfs none "$2"
    mkdir "$2"/{changes,work,root}
    mount -t overlay none -o "lowerdir=/,upperdir=$2/changes,workdir=$2/work" "$root"
    mkdir "$root/.changes"
    mount --bind "$2/changes" "$root/.changes"
    mount --rbind /dev "$root/dev"
    mount -t proc none "$root/proc"
    mount -t tmpfs none "$root/run"
    mount -t tmpfs none "$root/tmp"
    cp "$1" "$root/tmp/package.deb"
    cp "$0" "$root/tmp/package.sh"
    chroot "$root" env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin /tmp/package.sh --check
}

case $1 in
--check) check ;;
--in-overlay) in_overlay "$2" "$3" ;;
*)
    lintian --allow-root --fail-on error,warning "$1"
    scratch=$(mktemp -d)
    trap 'rmdir "$scratch"' EXIT
    unshare --mount --pid --fork "$0" --in-overlay "$1" "$scratch"
    ;;
esac
