"""Who writes an object or selects a pod, and where two do; pure."""
