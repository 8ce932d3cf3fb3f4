package engine

// Forecasts returns what the experts, built-in ones included, said for the prediction that a sink
// is being handed: after clamping, and in the order of its weights. It is valid only during that call.
func (e *Engine) Forecasts(of *Prediction) PerExpert {
	p := &e.play
	if m := e.byName[of.Model]; m.settings.Kind == Series {
		p = &e.peek(m, of.Key).history.next
	}
	return PerExpert{Names: p.roster.names, Columns: p.width, Values: p.forecasts, Awake: p.awake}
}
