package engine

import (
	"cmp"

	"sluice.dev/sluice/pkg/engine/internal/cel"
	"sluice.dev/sluice/pkg/engine/internal/eval"
	"sluice.dev/sluice/pkg/engine/internal/jmespath"
	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

type (
	// Cluster is all that policies can read.
	Cluster = eval.Cluster
	// Ref names an object, or with no Name all objects of a kind.
	Ref = eval.Ref
	// APIResource is how a cluster serves a kind.
	APIResource = eval.APIResource
	// Schema is a kind as server-side apply sees it.
	Schema = eval.Schema
	// Call is an HTTP request, to the API server or to a service.
	Call = eval.Call
	// Reply is the answer to a Call.
	Reply = eval.Reply
)

// ErrRefused marks a read that a policy is not permitted to make. No default
// stands in for it.
var ErrRefused = eval.ErrRefused

// The defaults of Options.
const (
	DefaultMaxDepth = value.DefaultMaxDepth
	// DefaultMaxValues is two objects of etcd's largest size, at six bytes a value.
	DefaultMaxValues = 500_000
	// DefaultMaxExpressionBytes and DefaultMaxExpressionDepth are also the most that the parser takes.
	DefaultMaxExpressionBytes = jmespath.MaxLength
	DefaultMaxExpressionDepth = jmespath.MaxDepth
	// DefaultMaxCELCost is Kubernetes' limit.
	DefaultMaxCELCost = cel.DefaultMaxCost
	// DefaultMaxBytes leaves room to copy the largest stored object ten times.
	DefaultMaxBytes = eval.DefaultMaxBytes
	// DefaultMaxGeneratedObjects is five objects in each of ten thousand namespaces.
	DefaultMaxGeneratedObjects = 50_000
	// DefaultMaxGeneratedBytes is a 25 KiB copy in each of ten thousand namespaces.
	DefaultMaxGeneratedBytes = 256 << 20
	DefaultRegistry          = "docker.io"
)

// Options configure an Engine. A zero field takes its default.
type Options struct {
	// Username is who carries out background work. Its requests fire no rule
	// that has skipBackgroundRequests.
	Username string
	// Registry completes image references that name none.
	Registry string
	// MaxDepth bounds the nesting of a review, and MaxValues the JSON values in it.
	MaxDepth, MaxValues int
	// MaxExpressionBytes and MaxExpressionDepth lower the bounds on one JMESPath expression.
	MaxExpressionBytes, MaxExpressionDepth int
	// MaxCELCost bounds the work of one CEL expression.
	MaxCELCost int
	// MaxBytes bounds the data that one rule loads and computes.
	MaxBytes int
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
	cluster Cluster
	options Options
}

// New returns an engine whose policies read from cluster.
func New(cluster Cluster, options Options) *Engine {
	options.Registry = cmp.Or(options.Registry, DefaultRegistry)
	options.MaxDepth = cmp.Or(options.MaxDepth, DefaultMaxDepth)
	options.MaxValues = cmp.Or(options.MaxValues, DefaultMaxValues)
	options.MaxBytes = cmp.Or(options.MaxBytes, DefaultMaxBytes)
	options.MaxGeneratedObjects = cmp.Or(options.MaxGeneratedObjects, DefaultMaxGeneratedObjects)
	options.MaxGeneratedBytes = cmp.Or(options.MaxGeneratedBytes, DefaultMaxGeneratedBytes)
	return &Engine{cluster: cluster, options: options}
}
