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

// edition is all that is in force at one moment. It is immutable.
type edition struct {
	failClosed, failOpen *engine.Set
	snapshot             *policycache.Snapshot
	kinds                *offline.Cluster
	// owners holds the path that each item in force came from, by the item's name.
	owners map[string]string
	faults []error
}

// claim is a file's wish to put an item in force. Of those for one name, the lowest rank wins.
type claim struct {
	item
	path string
	rank int
}

const (
	incumbent = iota
	newcomer
	// leftover is from the last good version of a broken file, and may have moved since.
	leftover
)

func newEdition(files map[string]*file, last *edition, listErr error) *edition {
	e := &edition{kinds: offline.NewCluster(), owners: map[string]string{}}
	var entries []policycache.Entry
	fault := func(path string, err error) {
		if err != nil {
			e.faults = append(e.faults, err)
			entries = append(entries, policycache.Entry{Key: engine.Key{Name: path}, Err: err})
		}
	}
	fault("", listErr)
	var claims []claim
	for _, path := range slices.Sorted(maps.Keys(files)) {
		f := files[path]
		fault(path, f.err)
		for _, it := range f.items {
			c := claim{it, path, newcomer}
			if f.err != nil {
				c.rank = leftover
			} else if last.owners[it.name] == path {
				c.rank = incumbent
			}
			claims = append(claims, c)
		}
	}
	slices.SortStableFunc(claims, func(a, b claim) int { return cmp.Compare(a.rank, b.rank) })

	byFailOpen := map[bool][]*engine.Program{}
	var exceptions []*engine.Exception
	for _, c := range claims {
		if owner, taken := e.owners[c.name]; taken {
			if c.rank != leftover {
				fault(c.path, fmt.Errorf("%s:%d: %s is already defined in %s", c.path, c.line, c.name, owner))
			}
			continue
		}
		switch e.owners[c.name] = c.path; {
		case c.definition != nil:
			e.kinds.Define(c.definition)
		case c.exception != nil:
			exceptions = append(exceptions, c.exception)
		default:
			entries = append(entries, policycache.Entry{Key: c.program.Key, UID: c.program.UID, Program: c.program})
			if c.program.Admission {
				byFailOpen[c.program.FailOpen] = append(byFailOpen[c.program.FailOpen], c.program)
			}
		}
	}
	e.snapshot = policycache.NewSnapshot(entries...)
	e.failClosed = engine.NewSet(byFailOpen[false]...).WithExceptions(exceptions...)
	e.failOpen = engine.NewSet(byFailOpen[true]...).WithExceptions(exceptions...)
	return e
}
