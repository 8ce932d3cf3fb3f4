"""Prints how many decisions and rewards Vowpal Wabbit handles in a second of CPU time.

Usage: vowpal.py ARMS. Each line of the input is a user's features, a tab, and the arm that rewards them.
"""

import random
import sys
import time

from vowpalwabbit import Workspace  # type: ignore[import-untyped]

arms = range(int(sys.argv[1]))
users = [line.rstrip("\n").split("\t") for line in sys.stdin]
# Of its contextual bandits this is the fastest: one regression for each arm, and no features of arms.
learner = Workspace(f"--cb_explore {len(arms)} --epsilon 0.05 --quiet")
draws = random.Random(1)

start = time.process_time()
for features, best in users:
    probabilities = learner.predict(f"| {features}")
    arm = draws.choices(arms, probabilities)[0]
    cost = -1 if arm == int(best) else 0
    learner.learn(f"{arm + 1}:{cost}:{probabilities[arm]} | {features}")
print(len(users) / (time.process_time() - start))
