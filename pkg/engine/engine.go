package engine

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/expr/jmespath"
	"sluice.dev/sluice/pkg/engine/internal/memory"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

// The defaults of [Options].
const (
	// DefaultRegistry is the one that container runtimes assume.
	DefaultRegistry = "docker.io"
	// DefaultMaxReviewDepth holds the 10,000 levels that the API server accepts in an object.
	DefaultMaxReviewDepth = value.MaxDocumentDepth
	// DefaultMaxReviewValues holds two objects of 2 MiB, which is more than etcd
	// stores by default, at the two bytes that the shortest value or key takes.
	DefaultMaxReviewValues = 2_100_000
	// DefaultMaxExpressionBytes is 1 MiB, the most that the parser takes.
	DefaultMaxExpressionBytes = jmespath.MaxLength
	// DefaultMaxExpressionDepth is 512 levels, the most that the parser takes.
	DefaultMaxExpressionDepth = jmespath.MaxDepth
	// DefaultMaxCELCost is 1,000,000, as in Kubernetes.
	DefaultMaxCELCost = cel.DefaultMaxCost
	// DefaultMaxRuleBytes is 16 MiB: room to copy the largest stored object ten times.
	DefaultMaxRuleBytes = eval.DefaultMaxBytes
	// DefaultMaxGeneratedObjects is five objects in each of ten thousand namespaces.
	DefaultMaxGeneratedObjects = 50_000
	// DefaultMaxGeneratedBytes is a 25 KiB copy in each of ten thousand namespaces.
	DefaultMaxGeneratedBytes = 256 << 20
)

// Options configure an Engine. A zero field takes its default.
type Options struct {
	// Username is who carries out background work. Its requests fire no rule
	// that has skipBackgroundRequests.
	Username string
	// CleanupUsername is who lists and deletes for cleanup and deleting policies. If it
	// is empty, CheckSubmission does not check that account's rights.
	CleanupUsername string
	// Exempt, if set, reports whether a resource filter covers an object. "*" stands for every
	// namespace or name. CheckSubmission warns if a filter hides what a policy is to delete.
	Exempt func(kind schema.GroupVersionKind, namespace, name string) bool
	// Registry completes image references that name none.
	Registry string
	// Images reaches image registries. Without it, a rule that verifies an image is
	// an error, and registry lookups are answered by Cluster.Image.
	Images Images
	// Streamer, if set, answers lookups in place of the Cluster's Get, List and ConfigMap,
	// and must have the same rights. Identical lookups that run at once then share a read,
	// as do GET calls to the API server, so neither may answer by what a context holds.
	Streamer Streamer
	// LookupBudget, if set, bounds the memory of all lookups together.
	LookupBudget *LookupBudget
	// GenerationSlots, if set, bounds the memory of all generations together.
	GenerationSlots *GenerationSlots
	// MaxReviewDepth bounds the nesting of a review, and MaxReviewValues the JSON values and keys in it.
	MaxReviewDepth, MaxReviewValues int
	// MaxExpressionBytes and MaxExpressionDepth lower the bounds on one JMESPath expression.
	MaxExpressionBytes, MaxExpressionDepth int
	// MaxCELCost bounds the work of one CEL expression.
	MaxCELCost int
	// MaxRuleBytes bounds the data that one rule loads and computes.
	MaxRuleBytes int
	// MaxGeneratedObjects and MaxGeneratedBytes bound what one rule renders and
	// copies for one trigger.
	MaxGeneratedObjects, MaxGeneratedBytes int
	// Mocked accepts policies with lookups that only Input.Mocks can answer.
	Mocked bool
	// CheckMatchConditions evaluates the match conditions that a policy leaves to
	// the API server, for webhooks that were registered without them.
	CheckMatchConditions bool
}

func (o *Options) expressionLimits() scope.ExpressionLimits {
	return scope.ExpressionLimits{Bytes: o.MaxExpressionBytes, Depth: o.MaxExpressionDepth}
}

// Engine compiles and evaluates policies. It is safe for concurrent use.
type Engine struct {
	cluster eval.Cluster
	lookups *eval.Lookups
	options Options
}

// New returns an engine whose policies read from cluster. Nil stands for [NoCluster].
func New(cluster Cluster, options Options) *Engine {
	if cluster == nil {
		cluster = NoCluster{}
	}
	options.Registry = cmp.Or(options.Registry, DefaultRegistry)
	options.MaxReviewDepth = cmp.Or(options.MaxReviewDepth, DefaultMaxReviewDepth)
	options.MaxReviewValues = cmp.Or(options.MaxReviewValues, DefaultMaxReviewValues)
	options.MaxRuleBytes = cmp.Or(options.MaxRuleBytes, DefaultMaxRuleBytes)
	options.MaxGeneratedObjects = cmp.Or(options.MaxGeneratedObjects, DefaultMaxGeneratedObjects)
	options.MaxGeneratedBytes = cmp.Or(options.MaxGeneratedBytes, DefaultMaxGeneratedBytes)
	lookups := &eval.Lookups{Memory: (*memory.Pool)(options.LookupBudget), Streamer: options.Streamer, MaxBytes: options.MaxRuleBytes}
	return &Engine{cluster: cluster, lookups: lookups, options: options}
}

// WithCluster returns an engine with the same limits, budget and slots, all of whose lookups
// are answered by another cluster. If that is a [Streamer], it is used as one.
func (e *Engine) WithCluster(cluster Cluster) *Engine {
	options := e.options
	options.Streamer, _ = cluster.(Streamer)
	return New(cluster, options)
}
