package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/weighvane/weighvane/internal/engine/bandit"
	"github.com/weighvane/weighvane/internal/tools/evaluate"
	"github.com/weighvane/weighvane/internal/tools/table"
)

type evaluateFlags struct {
	options         evaluate.Options
	key, cost       string
	rules           []string
	floor, halfLife float64
	json            bool
}

func newEvaluateCommand() *cobra.Command {
	var flags evaluateFlags
	command := &cobra.Command{
		Use:   "evaluate FILE|-",
		Short: "Estimate from logged decisions what other policies would have earned",
		Long: `Evaluate estimates what each arm, an even split or another rule would have earned on traffic that
has passed. The input is a bandit's scores as JSON Lines, or a table with each decision's arm,
reward and probability.`,
		Example: `  weighvane tail --topic scores --exit | weighvane evaluate -
  weighvane evaluate --rule auto --rule thompson --floor 0.01 clicks.csv`,
		Args:              oneFile,
		ValidArgsFunction: completeFiles("jsonl", "ndjson", "json", "csv", "tsv", "xlsx"),
		RunE:              func(command *cobra.Command, args []string) error { return flags.run(command, args[0]) },
	}
	set := command.Flags()
	set.StringVar(&flags.options.Arm, "arm", "", "the `column` or field of the arm chosen")
	set.StringVar(&flags.options.Reward, "reward", "", "the `column` or field of the reward")
	set.StringVar(&flags.cost, "cost", "", "in place of --reward, the `column` or field of a cost: less is better")
	set.StringVar(&flags.options.Propensity, "propensity", "", "the `column` or field of the arm's probability")
	set.StringVar(&flags.options.Model, "model", "", "keep only the model with this `name`")
	set.StringVar(&flags.key, "key", "", "keep only this `key`")
	set.BoolVar(&flags.options.ByKey, "by-key", false, "report each key apart")
	set.StringSliceVar(&flags.rules, "rule", nil, "replay this `rule`: auto, exp3_ix or thompson; may be repeated")
	set.StringSliceVar(&flags.options.Context, "context", nil, "replay auto with and without these `columns` or fields as context")
	set.Float64Var(&flags.floor, "floor", 0, "each arm's least `probability` under --rule (default 5% shared evenly)")
	set.Float64Var(&flags.halfLife, "half-life", 0, "forgetting under --rule, in `trials`")
	set.BoolVar(&flags.json, "json", false, "print one JSON object")
	addTableFlags(command, &flags.options.Table)
	completeFlag(command, "rule", bandit.Auto, bandit.Exp3IX, bandit.Thompson)
	return command
}

func (f *evaluateFlags) replayed(given func(flag string) bool) (rules []bandit.Config, err error) {
	for _, name := range f.rules {
		rules = append(rules, bandit.Config{Rule: name})
	}
	if len(f.options.Context) > 0 {
		if !slices.Contains(f.rules, bandit.Auto) {
			rules = append(rules, bandit.Config{Rule: bandit.Auto})
		}
		rules = append(rules, bandit.Config{Rule: bandit.Auto, Context: f.options.Context})
	}
	if len(rules) == 0 && (given("floor") || given("half-life")) {
		return nil, usageErrorf("--floor and --half-life need a --rule or --context")
	}
	for i := range rules {
		rule := &rules[i]
		rule.HalfLife = f.halfLife
		if given("floor") {
			rule.Floor = &f.floor
		}
		if err := rule.Check(1); err != nil {
			return nil, usageError{err}
		}
	}
	return rules, nil
}

func (f *evaluateFlags) run(command *cobra.Command, file string) error {
	rules, err := f.replayed(command.Flags().Changed)
	if err != nil {
		return err
	}
	if command.Flags().Changed("key") {
		f.options.Key = &f.key
	}
	if f.cost != "" {
		if f.options.Reward != "" {
			return usageErrorf("give either --reward or --cost, not both")
		}
		f.options.Reward, f.options.Cost = f.cost, true
	}
	input, err := table.Open(file, command.InOrStdin())
	if err != nil {
		return err
	}
	defer input.Close()
	log, err := evaluate.Read(input, f.options)
	if err != nil {
		return err
	}
	result, err := log.Evaluate(rules)
	if err != nil {
		return err
	}
	if f.json {
		return result.WriteJSON(command.OutOrStdout())
	}
	return result.WriteText(command.OutOrStdout())
}
