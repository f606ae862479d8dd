"""The CEL conditions of policies."""
