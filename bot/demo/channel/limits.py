"""Teams' limits on size and rate."""

import json
from collections import defaultdict, deque

from domain.clock import Clock

MAX_BYTES = 100_000
# Each window is (calls, seconds).
CONVERSATION_WINDOWS = ((7, 1), (8, 2), (60, 30), (1800, 3600))
TENANT_WINDOWS = ((50, 1),)


def size_of(value: object) -> int:
    """Bytes of JSON as UTF-16, which is how Teams measures a message."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return len(text.encode("utf-16-le", "surrogatepass"))


class _History:
    def __init__(self, windows: tuple[tuple[int, int], ...]) -> None:
        self._windows = windows
        self.times: deque[float] = deque(maxlen=max(calls for calls, _ in windows))

    def wait(self, now: float) -> float:
        # Teams has a clock of its own, which does not step back with the bot's.
        if self.times and (step := self.times[-1] - now) > 0:
            self.times = deque((time - step for time in self.times), self.times.maxlen)
        filled = [(calls, seconds) for calls, seconds in self._windows if len(self.times) >= calls]
        return max((self.times[-calls] + seconds - now for calls, seconds in filled), default=0)


class RateLimits:
    """Sliding windows. All threads of a channel share that channel's budget."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._tenant = _History(TENANT_WINDOWS)
        self._channels: dict[str, _History] = defaultdict(lambda: _History(CONVERSATION_WINDOWS))

    def admit(self, channel: str | None) -> float:
        """Counts a call and returns 0, or returns the seconds until one would be admitted."""
        now = self._clock().timestamp()
        histories = [self._tenant] if channel is None else [self._tenant, self._channels[channel]]
        wait = max(history.wait(now) for history in histories)
        if wait > 0:
            return wait
        for history in histories:
            history.times.append(now)
        return 0
