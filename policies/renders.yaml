id: renders
check: renders
