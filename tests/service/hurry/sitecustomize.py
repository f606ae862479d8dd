"""On PYTHONPATH, this shortens the waits of every daytwo process: $HURRY holds bot.service.timing's values."""

import json
import os

from bot.service import timing

for name, value in json.loads(os.environ["HURRY"]).items():
    getattr(timing, name)
    setattr(timing, name, value)
