#!/bin/sh
# Runs today's state machine on an earlier commit, one property at a time: tests/told/against.sh 8d26d15
set -eu
commit=$1
shift
cd "$(dirname "$0")/../.."
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
git archive "$commit" | tar -x -C "$copy"
cp -R tests/told "$copy/tests/"
cd "$copy"
for property in ${TOLD_ONLY:-called bounded true}; do
    echo "== $property"
    TOLD_ONLY=$property PYTHONPATH=$copy python -m pytest -q --tb=short --show-capture=no "$@" \
        tests/told/test_state_machine.py | grep -E '^E|passed|failed'
done
