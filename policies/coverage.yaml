id: coverage
check: coverage
