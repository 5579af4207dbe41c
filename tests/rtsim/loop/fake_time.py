class FakeTime:
    """Time that passes only when it is slept through, and by a microsecond with each look."""

    def __init__(self):
        self.elapsed_s = self.slept_s = 0.0

    def now(self):
        return self.elapsed_s

    def calendar(self):
        return self.elapsed_s + self.slept_s

    def sleep(self, seconds):
        self.elapsed_s += seconds + 1e-6
