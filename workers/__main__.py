"""The worker that `daytwo serve` starts."""

import sys

from bot.service import settings
from workers import process

sys.exit(process.work(settings.load()))
