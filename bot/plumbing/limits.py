"""Bounds on what a merge request can make daytwo do. docs/security.md states them to users."""

import os

MB = 1024 * 1024

PROGRAM_MEMORY = 2048 * MB
PROGRAM_OUTPUT = 128 * MB
FILE_SIZE = 32 * MB
CHART_SIZE = 128 * MB
FOLDER_FILES = 50_000
REPOSITORY_FILES = 500_000
REPOSITORY_SIZE = 4096 * MB
FETCHED_REPOSITORY_SIZE = 512 * MB
SCENARIOS = 2000
YAML_NESTING = 200
YAML_ALIASED_NODES = 1_000_000
WEBHOOK_BODY = 25 * MB
CACHE_SIZE = 2048 * MB


def program_seconds() -> int:
    """Processor time for one Helm or kustomize call, so that a busy machine fails no render."""
    text = os.environ.get("DAYTWO_RENDER_SECONDS", "")
    return int(text) if text.isdigit() and int(text) else 120


TOGGLES = 16  # flips of one scenario
