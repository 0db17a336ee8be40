"""A made-up parsing task that a tiny encoder learns in seconds, before and after two changes.

After them, requests about the lights are supported, with a new slot, and the news has an intent.
"""

import random

from support.world import FILLERS

DAYS = ["today", "tomorrow", "this day"]
LIGHTS = "IN:LIGHTS"
NEWS = "IN:PLAY_NEWS"


def _request(kind, draw, after):
    day = draw.choice(DAYS)
    state = draw.choice(["on", "off", "up"])
    other = draw.choice(["refund money", "lost card", "pay bill"])
    return {
        "alarm": (f"wake me at seven {day}", f"[IN:ALARM [SL:TIME at seven ] [SL:DAY {day} ] ]"),
        "meeting": (
            f"set alarm when meeting {day}",
            f"[IN:ALARM [SL:TIME [IN:MEETING [SL:DAY {day} ] ] ] ]",
        ),
        "music": (f"play music {day}", f"[IN:PLAY [SL:DAY {day} ] ]"),
        "news": (f"play news {day}", f"[{NEWS if after else 'IN:PLAY'} [SL:DAY {day} ] ]"),
        "other": (other, "[IN:UNSUPPORTED ]"),
        "lights": (
            f"turn lights {state}",
            f"[{LIGHTS} [SL:STATE {state} ] ]" if after else "[IN:UNSUPPORTED ]",
        ),
    }[kind]


def parsed_rows(count, seed, kinds="alarm meeting music news other lights", after=False):
    draw = random.Random(seed)
    kinds = kinds.split()
    rows = {}
    while len(rows) < count:
        words, tree = _request(kinds[len(rows) % len(kinds)], draw, after)
        text = " ".join([*draw.sample(FILLERS, draw.randint(1, 3)), words, draw.choice(FILLERS)])
        rows.setdefault(text, {"text": text, "label": tree})
    return list(rows.values())
