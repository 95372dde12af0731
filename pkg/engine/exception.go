package engine

import "sluice.dev/sluice/pkg/engine/internal/eval"

// excepted returns the outcome of a rule that exceptions cover, or none.
func (r *run) excepted(*Rule) eval.Outcome { return eval.Outcome{} }
