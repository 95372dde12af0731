// Package history remembers what each policy last said, so that its objects can
// be dealt with after it has gone.
//
// The policy cache only knows the present, and only while its process lives. So
// the leader also watches the policies that can generate, and stores how far it
// has read. The next leader goes on from there, and so sees every edit that was
// made in between. If the API server no longer has those, what a removed rule
// last said is unknown, and its objects stay.
package history

import (
	"context"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"sluice.dev/sluice/internal/backoff"
	"sluice.dev/sluice/internal/notify"
	"sluice.dev/sluice/internal/policy/kinds"
	"sluice.dev/sluice/internal/policy/policycache"
	"sluice.dev/sluice/internal/work/fate"
	"sluice.dev/sluice/internal/work/pass"
	"sluice.dev/sluice/pkg/engine"
)

// retention is how long a removed rule is remembered at least. It outlasts any
// pass that was under way at the removal.
const retention = 10 * time.Minute

// Policies gives the policies in force.
type Policies interface {
	Snapshot() *policycache.Snapshot
}

// Compiler compiles a generation that the policy cache has not got.
type Compiler interface {
	Compile(*unstructured.Unstructured) (*engine.Program, error)
	Salvage(*unstructured.Unstructured) *engine.Program
}

// Config is what a History works with.
type Config struct {
	Policies Policies
	Compiler Compiler
	Cluster  dynamic.Interface
	// ConfigMaps are those of Sluice's namespace.
	ConfigMaps corev1client.ConfigMapInterface
	// Grace is how long a deleted policy has to come back, before its removal takes effect.
	Grace   time.Duration
	Backoff backoff.Exponential
	// TakenOver is when Sluice began to take over from Kyverno, or zero. Kyverno has
	// backfilled the policies that were last edited by then.
	TakenOver time.Time
	// Changed is called when there is news of a policy. It must not block.
	Changed func(engine.Key)
}

// History is safe for concurrent use, and good for one Run.
type History struct {
	config Config
	// atStart holds the policies that there were when the leadership began.
	atStart *policycache.Snapshot
	// loaded is closed once the stored history has been read.
	loaded chan struct{}
	// unsaved signals a change that is to be stored soon.
	unsaved chan struct{}

	mu sync.Mutex
	// started is when the stored history was read. A grace period starts again then,
	// which also gives the watches time to catch up.
	started  time.Time
	policies map[engine.Key]*policy
	// positions says how far each kind has been read.
	positions map[string]position
	// backfilled holds, for the policies whose backfills patch, the generation that
	// has been through all existing triggers.
	backfilled map[types.UID]int64
}

// position is a place in the changes of one kind.
type position struct {
	ResourceVersion string `json:"resourceVersion"`
	// Definition is the UID of the CRD, without which the version means nothing.
	Definition types.UID `json:"definition"`
}

// New returns a history that knows nothing until it is run.
func New(config Config) *History {
	return &History{
		config:     config,
		atStart:    config.Policies.Snapshot(),
		loaded:     make(chan struct{}),
		unsaved:    make(chan struct{}, 1),
		policies:   map[engine.Key]*policy{},
		positions:  map[string]position{},
		backfilled: map[types.UID]int64{},
	}
}

// Run keeps the history current and stored, until ctx ends.
func (h *History) Run(ctx context.Context) {
	if !h.load(ctx) {
		return
	}
	close(h.loaded)
	var watches sync.WaitGroup
	for _, kind := range kinds.Policies() {
		if kind.Generates {
			watches.Go(func() { h.follow(ctx, kind) })
		}
	}
	h.keepStored(ctx)
	watches.Wait()
}

// Loaded is closed once the history knows what earlier leaders did.
func (h *History) Loaded() <-chan struct{} { return h.loaded }

// Removed says what a rule last said. Current is the policy as the caller knows it, or zero if that is gone.
func (h *History) Removed(key engine.Key, current policycache.Entry, name string) pass.RemovedRule {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.pending(key, current) {
		return pass.RemovedRule{Reason: fate.RemovalPending}
	}
	var rule Rule
	known := false
	if p := h.policies[key]; p != nil {
		rule, known = p.Removed[name]
	}
	switch {
	case !known || rule.Uncertain:
		return pass.RemovedRule{Reason: fate.RemovalUnknown}
	case current.UID == "":
		return pass.RemovedRule{Reason: fate.PolicyRemoved, Rule: rule.standIn(name)}
	}
	return pass.RemovedRule{Reason: fate.RuleRemoved, Rule: rule.standIn(name)}
}

// Pending reports whether it is too soon to act on the removal of a policy or its
// rules: the policy may still come back, or the history has not caught up with it.
func (h *History) Pending(key engine.Key, current policycache.Entry) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.pending(key, current)
}

func (h *History) pending(key engine.Key, current policycache.Entry) bool {
	p := h.policies[key]
	switch {
	case h.started.IsZero():
		return true
	case p == nil:
		return false
	case current.UID != "":
		return !p.is(current.UID, current.Generation)
	}
	return !p.Deleted || h.graceLeft(p) > 0
}

// GraceLeft returns how long a deleted policy still has to come back. It is not positive for any other.
func (h *History) GraceLeft(key engine.Key) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	if p := h.policies[key]; p != nil && p.Deleted {
		return h.graceLeft(p)
	}
	return 0
}

func (h *History) graceLeft(p *policy) time.Duration {
	return h.config.Grace - min(time.Since(p.lastRemoval()), time.Since(h.started))
}

// Search says which unrecorded objects of a rule are known to be its own.
type Search struct {
	// Rule is a stand-in without a Program if the rule has been removed.
	Rule *engine.Rule
	// Since is when the rule came to mean the objects that it does. What Sluice has
	// written for it since, it has rendered. It is zero if that is not known.
	Since time.Time
}

// Searches returns one for each generate rule of a policy, and for each removed
// rule that takes its objects with it. Definition is the UID of the kind's CRD.
func (h *History) Searches(key engine.Key, current policycache.Entry, definition types.UID) []Search {
	h.mu.Lock()
	defer h.mu.Unlock()
	p := h.policies[key]
	if p == nil || h.pending(key, current) || current.Err != nil && current.Program == nil {
		return nil
	}
	var searches []Search
	for name, rule := range p.Rules {
		if compiled := current.Program.Rule(name); compiled != nil {
			searches = append(searches, Search{Rule: compiled, Since: rule.Since})
		}
	}
	for name, rule := range p.Removed {
		_, back := p.Rules[name]
		if !back && rule.prunes() && p.Definition == definition {
			searches = append(searches, Search{Rule: rule.standIn(name), Since: rule.Since})
		}
	}
	return searches
}

// Forget drops the long removed rules of a policy that has nothing left to clean up.
func (h *History) Forget(key engine.Key) {
	h.mu.Lock()
	defer h.mu.Unlock()
	p := h.policies[key]
	if p == nil || len(p.Removed) == 0 || time.Since(p.lastRemoval()) < retention {
		return
	}
	p.Removed = nil
	if len(p.Rules) == 0 {
		delete(h.policies, key)
	}
	notify.Send(h.unsaved)
}

// WithRemovals returns the policies that have a removed rule.
func (h *History) WithRemovals() []engine.Key {
	h.mu.Lock()
	defer h.mu.Unlock()
	var keys []engine.Key
	for key, p := range h.policies {
		if len(p.Removed) > 0 {
			keys = append(keys, key)
		}
	}
	return keys
}

// Backfilling reports whether a policy's backfill patches, and has not been through all existing triggers yet.
func (h *History) Backfilling(program *engine.Program) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return backfillPatches(program) && h.backfilled[program.UID] != program.Generation && !h.backfilledByKyverno(program)
}

func (h *History) backfilledByKyverno(program *engine.Program) bool {
	if h.config.TakenOver.IsZero() {
		return false
	}
	entry, _ := h.config.Policies.Snapshot().Entry(program.Key)
	return entry.Program == program && !entry.Edited.After(h.config.TakenOver)
}

// MarkBackfilled notes that a generation of a policy has been through all existing triggers.
func (h *History) MarkBackfilled(program *engine.Program) {
	exists := map[types.UID]bool{program.UID: true}
	for _, entry := range h.config.Policies.Snapshot().Entries() {
		exists[entry.UID] = true
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.backfilled[program.UID] = program.Generation
	maps.DeleteFunc(h.backfilled, func(uid types.UID, _ int64) bool { return !exists[uid] })
	notify.Send(h.unsaved)
}

func backfillPatches(program *engine.Program) bool {
	if program == nil {
		return false
	}
	for _, rule := range program.Rules {
		if rule.Type == engine.MutateExisting && pass.Backfills(rule) {
			return true
		}
	}
	return false
}
