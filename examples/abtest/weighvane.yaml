models:
  checkout:
    kind: bandit
    arms: [plain, reviews, free_shipping]
    # How long a visitor has to convert. A real shop would allow an hour or a day.
    window: 3s
    floor: 0.02
    # A visitor who comes back sees the same page, and is one trial.
    sticky: 30d
