# Turns the figures of a run into verdicts, since PETSc's comparison of outputs ignores numbers. The limits are for double precision,
# and tests/harness.py says how much larger this build's rounding errors are.
function small(what, value, limit) { print what, (value ~ /^[0-9]/ && value + 0 <= limit * ENVIRON["SALVO_EPSILON_RATIO"] ? "is small" : "is " value) }

/^Norm of error/ { small("the error", $4, 1e-11) }
/^backward error/ { small("the backward error", $3, 1e-14) }
/^relative residual/ { small("the relative residual", $3, 1e-12) }
/^(analyse|factor|solve) [0-9.]+ ms$/ { print $1, "is timed" }
/^Number of SNES iterations|^the solve failed|^exit|unknowns|, line / { print }
/^ *back end/ { print "back end", $3 }
/^ *ordering: .*fronts/ { print "ordering and fronts are shown; analyses:", $NF }
/^ *(fill: .*flops|memory|matching: .*delayed pivots|solves: .*refinement steps): [0-9]/ { print $1, "is shown" }
/^Salvo(Analyse|Factor|Solve) / { print $1, "ran", $2, "times", ($6 > 0 ? "with flops" : "") }
/^\[ *[0-9]+\]/ { print }
