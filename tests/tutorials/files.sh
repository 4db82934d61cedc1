#!/usr/bin/env bash
# Runs "make run" as a user would, on files whose names mean something to make and to the shell.
name="it's \"a\" \$(error made) \$HOME \`x\`;#%*.mtx"

solve() {
  printf '%%%%MatrixMarket matrix coordinate real general\n%b' "$1" >"$name"
  make -s -j1 -C "$SALVO_ROOT" run "MATRIX=$PWD/$name" "ARGS=-mat_salvo_backend host ${2:-}" >solve.log 2>&1 && status=success || status=failure
  output=$(<solve.log)
  printf '%s\nexit with %s\n' "${output//"$PWD/$name"/FILE}" "$status"
}

solve '2 2 3\n1 2 2\n2 1 -1\n2 2 3\n'
solve '2 2 4\n1 1 1\n1 2 2\n2 1 2\n2 2 4\n'
solve '2 2 1\n1 3 1\n'
solve '2 2 4\n1 1 4\n1 2 1\n2 1 3\n2 2 4\n' '-pc_type cholesky' | grep -E '^(the solve failed|exit)'
