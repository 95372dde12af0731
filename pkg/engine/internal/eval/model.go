package eval

import (
	"sluice.dev/sluice/pkg/engine/internal/marked"
	"sluice.dev/sluice/pkg/engine/internal/value"
	"sluice.dev/sluice/pkg/engine/model"
)

// The public types that nearly every rule works with. Package model documents them.
//
//nolint:revive // An alias needs no comment of its own.
type (
	APIResource = model.APIResource
	Attributes  = model.Attributes
	Call        = model.Call
	Cluster     = model.Cluster
	Data        = model.Data
	Ref         = model.Ref
	Reply       = model.Reply
	Schema      = model.Schema
	Status      = model.Status
)

// The statuses. None means that the rule has nothing to report.
const (
	None  = model.None
	Pass  = model.Pass
	Fail  = model.Fail
	Skip  = model.Skip
	Error = model.Error
)

// DefaultMaxBytes is the memory budget of one evaluation, unless another is set.
const DefaultMaxBytes = model.DefaultMaxRuleBytes

// ErrRefused marks a read that a policy is not permitted to make.
var ErrRefused = model.ErrRefused

// DataOf wraps a value.
func DataOf(v value.Value) Data { return Data(marked.New(v, "", false)) }

// ValueOf unwraps a value.
func ValueOf(d Data) value.Value { return marked.Value(d).JSON() }

// IsConfidential reports whether the data was made from Secrets.
func IsConfidential(d Data) bool { return marked.Value(d).Confidential() }
