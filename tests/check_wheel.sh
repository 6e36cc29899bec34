#!/usr/bin/env bash
# Install the wheel in a new environment, and run it from elsewhere as a user would.
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$project/.venv/bin/python" -m venv env
env/bin/python -m pip wheel -q --no-deps -w dist "$project"
env/bin/python -m pip install -q dist/*.whl
solve=(env/bin/revi solve FrozenLake8x8-v1 --discount 0.99 --format json)

# Four processes compile at once, and a fifth reads what they cached.
pids=()
for i in 1 2 3 4; do
    "${solve[@]}" >"out$i" &
    pids+=($!)
done
for pid in "${pids[@]}"; do wait "$pid"; done
"${solve[@]}" >out5
for i in 2 3 4 5; do cmp out1 "out$i"; done
grep -q '"start_value": 0.41464' out1

env/bin/python -m reproduce --figure gap
env/bin/python -m theory --study kl-trap --effort 0.25
test -s figures/paper/gap.pdf -a -s figures/theory/kl-trap.png

# No cache folder can be made where a file stands in its way, even by root.
package=$(env/bin/python -c 'import revi; print(revi.__path__[0])')
test -e "$package/py.typed"
find "$package/kernels" -name __pycache__ -prune -exec rm -rf {} + 
find "$package/kernels" -type d -exec touch {}/__pycache__ \;
touch blocked
HOME="$scratch/blocked" XDG_CACHE_HOME="$scratch/blocked" "${solve[@]}" | cmp - out1
echo "The wheel works."
