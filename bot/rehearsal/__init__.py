"""The real Helm, run step by step against a simulated cluster."""
