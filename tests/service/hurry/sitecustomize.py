"""On PYTHONPATH, this gives every daytwo process the values in $HURRY for bot.service.timing."""

import json
import os

from bot.service import timing

for name, value in json.loads(os.environ["HURRY"]).items():
    getattr(timing, name)
    setattr(timing, name, value)
