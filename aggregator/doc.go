// Package aggregator learns how much to trust each of several experts, one round at a time.
//
// [New] makes a [Rule] by name. In each round, ask the rule for [Rule.Weights], mix or sample
// the experts with them, and hand the result to [Rule.Update]. A [Round] can be as little as each
// expert's loss. For forecasts that are numbers, [Round.Observe] also works out the gradient,
// with which a rule competes with the best fixed mix and not just the best expert.
//
// [Auto] needs no settings and is the place to start. Every other rule runs without settings
// too; [Hedge], [FixedShare], [MLPol], [BOA], [MLProd], [OGD] and [Ridge] give the numbers of the
// R package opera when given its parameters. An [Elastic] rule lets experts sleep, join and
// leave. [Rule.Bound] reports what the rule has proved about its regret on the data so far.
//
// Losses may be in any unit, up to about 1e101. Rules do no I/O and draw no random numbers, and
// the same rounds give the same bits on every CPU, also after a rule is stored and restored.
//
// Package [github.com/weighvane/weighvane/aggregator/convex] has the gradient methods for convex
// problems other than weighing experts.
package aggregator
