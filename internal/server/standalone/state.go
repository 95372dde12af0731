package standalone

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"sluice.dev/sluice/internal/policy/offline"
	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/pkg/engine"
)

// policyState is the policies, exceptions and kinds in force at one moment. It is immutable.
type policyState struct {
	failClosed, failOpen *engine.Set
	snapshot             *policycache.Snapshot
	kinds                *offline.Cluster
	// owners holds the path that each item in force came from, by the item's name.
	owners map[string]string
	faults []error
}

// candidate is an item with the file that defines it. If several have one name, the lowest rank wins.
type candidate struct {
	item
	path string
	rank int
}

const (
	// rankInForce is for an item that is already in force from the same file.
	rankInForce = iota
	rankNew
	// rankFromBrokenFile is for an item from the last good version of a broken file. It may have moved to another file since.
	rankFromBrokenFile
)

func newPolicyState(files map[string]*file, last *policyState, listErr error) *policyState {
	state := &policyState{kinds: offline.NewCluster(), owners: map[string]string{}}
	var entries []policycache.Entry
	fault := func(path string, err error) {
		if err != nil {
			state.faults = append(state.faults, err)
			entries = append(entries, policycache.Entry{Key: engine.Key{Name: path}, Err: err})
		}
	}
	fault("", listErr)
	var candidates []candidate
	for _, path := range slices.Sorted(maps.Keys(files)) {
		f := files[path]
		fault(path, f.err)
		for _, it := range f.items {
			c := candidate{it, path, rankNew}
			if f.err != nil {
				c.rank = rankFromBrokenFile
			} else if last.owners[it.name] == path {
				c.rank = rankInForce
			}
			candidates = append(candidates, c)
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.rank, b.rank) })

	byFailOpen := map[bool][]*engine.Program{}
	var exceptions []*engine.Exception
	for _, c := range candidates {
		if owner, taken := state.owners[c.name]; taken {
			if c.rank != rankFromBrokenFile {
				fault(c.path, fmt.Errorf("%s:%d: %s is already defined in %s", c.path, c.line, c.name, owner))
			}
			continue
		}
		state.owners[c.name] = c.path
		switch {
		case c.definition != nil:
			state.kinds.Define(c.definition)
		case c.exception != nil:
			exceptions = append(exceptions, c.exception)
		default:
			entries = append(entries, policycache.Entry{Key: c.program.Key, UID: c.program.UID, Program: c.program})
			if c.program.Admission {
				byFailOpen[c.program.FailOpen] = append(byFailOpen[c.program.FailOpen], c.program)
			}
		}
	}
	state.snapshot = policycache.NewSnapshot(entries...)
	state.failClosed = engine.NewSet(byFailOpen[false]...).WithExceptions(exceptions...)
	state.failOpen = engine.NewSet(byFailOpen[true]...).WithExceptions(exceptions...)
	return state
}
