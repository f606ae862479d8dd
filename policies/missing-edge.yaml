id: missing-edge
check: missing-edge
remedy: make the unit depend on the one that provides what it uses
