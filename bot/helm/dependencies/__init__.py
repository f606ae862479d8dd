"""The charts that a chart depends on but does not hold: what `helm dependency build` would add."""
