"""The planner that knows that its answer will land late."""

from planners.cautious import LOOKAHEAD_S, Cautious
from planners.foresight import Forecast
from rtsim.sensing import Observation


class Anticipate(Cautious):
    """Is cautious, and also allows for its own latency."""

    def plan(self, observation: Observation) -> str:
        name = super().plan(observation)
        # After this answer and its action, the next answer takes as long again to land.
        next_chance_s = 2 * self._delay_s(observation) + observation.choices[name].duration_s
        for other, choice in observation.choices.items():
            if choice.due_s is not None and choice.due_s < next_chance_s:
                return other
        return name

    def forecasts(self, observation: Observation) -> list[Forecast]:
        delay_s = self._delay_s(observation)
        late = Forecast(delay_s, 2 * delay_s + LOOKAHEAD_S, linger_s=delay_s)
        return [*super().forecasts(observation), late]

    @staticmethod
    def _delay_s(observation: Observation) -> float:
        return observation.latency_s + observation.time_s - observation.sensed_s
