from dataclasses import dataclass

import navsim


@navsim.register_term("jerk")
@dataclass(frozen=True)
class Mine(navsim.RewardTerm):
    when: str = "early"
    params: tuple[float, ...] = ()

    def __call__(self, t):
        return 0 * t.after["step"] + len(self.when) * sum(self.params)
