# The models of a new fixture, beside one ensemble for each rule with its defaults.
standard_panel: {kind: series, redis_view: true}
standard_quantiles: {kind: series, rule: hedge, quantiles: [0.1, 0.9]}
ahead: {kind: series, horizons: 3, correct: true, intervals: [0.8]}
every_expert:
  kind: series
  window: 1h
  idle: 3d
  experts:
    last: {kind: last}
    mean: {kind: mean}
    constant: {kind: constant, value: 2}
    moving_average: {kind: moving_average, window: 3}
    ewma: {kind: ewma, alpha: 0.5}
    holt: {kind: holt, alpha: 0.5, beta: 0.2}
    seasonal: {kind: seasonal, period: 3}
    holt_winters: {kind: holt_winters, period: 3, gamma: 0.1}
    autoregression: {kind: autoregression, order: 2, forgetting: 0.98}
    expr: {kind: expr, expr: "mean(history) + features.x / 2", window: 4}

quantiles: {kind: ensemble, rule: boa, quantiles: [0.25, 0.75]}
classes: {kind: ensemble, rule: eg, loss: brier, classes: ["no", "yes"], range: [0, 1]}
refined: {kind: ensemble, correct: true, intervals: [0.5, 0.9]}
labels: {kind: ensemble, rule: halving, loss: zero_one}
sampled: {kind: ensemble, rule: hedge, eta: 2, output: sample, seed: 7, prior: {a: 0.6}, publish: [weights, losses]}
shadowed: {kind: ensemble, rule: fixed_share, eta: 1, alpha: 0.1, half_life: 9, window: 1h, shadows: {mlprod: {}, slow: {rule: ogd, eta: 0.1}}}
euclidean: {kind: ensemble, rule: ftrl, regularizer: euclidean, domain: ball, radius: 2}
pnorm: {kind: ensemble, rule: dual_averaging, regularizer: pnorm, p: 1.5}
qnorm: {kind: ensemble, rule: mirror_descent, regularizer: qnorm, q: [[2, 0, 0], [0, 1, 0], [0, 0, 1]]}

sticky: {kind: bandit, arms: [a, b, c], sticky: 12h, rewards: sum, range: [0, 2], half_life: 50, redis_view: true}
thompson: {kind: bandit, rule: thompson, arms: [a, b], floor: 0.1}
exp3_ix: {kind: bandit, rule: exp3_ix, arms: [a, b], default_reward: 0.5, max_rounds: 100}
experiment: {kind: bandit, rule: fixed, arms: [a, b, c], baseline: b, sticky: 12h, rewards: sum, values: {a: "1.5"}, publish: [exposure]}
router: {kind: bandit, arms: [a, b], default_reward: skip, learn: on_reward, context: [device, visits]}

uncoordinated: {kind: ensemble, rule: mlpol, window: 6h, settle: 1h, predict_when: {experts: 3, after: 1h}, default_outcome: 0}

# Its rule and its shadow hedge have changed places.
promoted: {kind: ensemble, rule: mlpol, shadows: {hedge: {}, boa: {}}}
