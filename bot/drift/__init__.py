"""What changes when the same chart and values are released again, and why; pure."""
