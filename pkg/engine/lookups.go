package engine

import (
	"sluice.dev/sluice/pkg/engine/internal/memory"
	"sluice.dev/sluice/pkg/engine/model"
)

// Streamer gives objects as the API server's JSON. See [model.Streamer].
type Streamer = model.Streamer

// PageSize bounds the pages that a [Streamer] gives. See [model.PageSize].
type PageSize = model.PageSize

// Page is what a [Streamer] needs to know of a page. See [model.Page].
type Page = model.Page

// LookupBudget bounds the memory that the lookups of all evaluations hold together.
// Past it, lookups wait. Several engines may share one.
//
// A rule's lookups count until the rule has its result, or a method of its [Task]
// returns. Small lookups do not count. So that rules never wait for each other, two
// at a time may exceed the budget, each by what Options.MaxRuleBytes lets it load.
// If both are namespaced policies, a cluster-wide one may too.
type LookupBudget memory.Pool

// NewLookupBudget returns a budget of a size.
func NewLookupBudget(bytes int) *LookupBudget { return (*LookupBudget)(memory.NewPool(bytes)) }
