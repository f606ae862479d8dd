"""Setting an installation up, and telling what is wrong with one: `daytwo hook install`, `daytwo doctor`."""
