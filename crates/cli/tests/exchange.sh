#!/usr/bin/env bash
# Exchanges streams with zfp's own tool, both ways, in every mode, type and rank.
# Usage: exchange.sh ZFARRAY. Needs `zfp` built with 8-bit words, as Debian's is, and NumPy.
set -euo pipefail
zfarray=$(realpath "$1")
cd "$(mktemp -d)"
trap 'rm -r "$PWD"' EXIT

python3 - <<'PYTHON'
import numpy as np

x = np.arange(720_000)
field = np.sin(0.01 * x) + 0.1 * np.random.default_rng(1).standard_normal(x.size)
field[300:700] = 0
for name, scale in [("f32", 1), ("f64", 1), ("i32", 2**24), ("i64", 2**50)]:
    (field * scale).astype(f"{name[0]}{int(name[1:]) // 8}").tofile(name)
PYTHON

count=0
exchange() {
    local type=$1 shape=$2 mode=$3 header=$4
    local field="-t $type $shape $mode" known=$4
    [[ $header ]] || known=$field
    # shellcheck disable=SC2086 # Each variable holds several flags.
    {
        zfp $field $header -i "$type" -z theirs.zfp -o theirs.raw -s 2>theirs.txt
        "$zfarray" zfp $field $header -i "$type" -z ours.zfp -o ours.raw -s 2>ours.txt
        zfp -q $known -z ours.zfp -o crossed.raw
        "$zfarray" zfp -q $known -z theirs.zfp -o back.raw
    }
    if ! { cmp theirs.zfp ours.zfp && cmp theirs.raw ours.raw && cmp theirs.raw crossed.raw &&
        cmp theirs.raw back.raw && grep -v warning ours.txt | diff theirs.txt -; }; then
        echo "differs from zfp: $field $header" >&2
        exit 1
    fi
    count=$((count + 1))
}

for type in f32 f64 i32 i64; do
    for shape in "-1 4099" "-2 67 61" "-3 19 14 17" "-4 9 7 10 6" "-3 33 1 5"; do
        for mode in -R "-r 0.6" "-r 8" "-r 33" "-p 0" "-p 13" "-a 1e-3" "-a 1e-12" "-a 0" \
            "-c 40 600 25 -14" "-c 0 0 0 -1074"; do
            exchange "$type" "$shape" "$mode" -h
            exchange "$type" "$shape" "$mode" ""
        done
    done
    # Several pieces, each less than four layers.
    for mode in "-r 5.5" "-p 13"; do
        exchange "$type" "-3 401 357 5" "$mode" -h
    done
done
echo "$count streams, their values and their reports equal zfp's"
