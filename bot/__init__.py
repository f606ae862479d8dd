"""daytwo. Its Python modules are internal; docs/compatibility.md lists what is public."""
