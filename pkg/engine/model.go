package engine

import (
	"sluice.dev/sluice/pkg/engine/model"
)

// Cluster is all that policies can read. See [model.Cluster].
type Cluster = model.Cluster

// Ref names an object, or all objects of a kind. See [model.Ref].
type Ref = model.Ref

// APIResource is how a cluster serves a kind. See [model.APIResource].
type APIResource = model.APIResource

// Schema is a kind as server-side apply sees it. See [model.Schema].
type Schema = model.Schema

// Call is an HTTP request that a policy makes. See [model.Call].
type Call = model.Call

// Reply is the answer to a [Call]. See [model.Reply].
type Reply = model.Reply

// Data is a parsed, immutable JSON value. See [model.Data].
type Data = model.Data

// Attributes describe a request as an AdmissionRequest does. See [model.Attributes].
type Attributes = model.Attributes

// Key identifies a policy or an exception. See [model.Key].
type Key = model.Key

// Warning is something that a policy's author should know. See [model.Warning].
type Warning = model.Warning

// Traits say how a rule behaves outside the engine. See [model.Traits].
type Traits = model.Traits

// KindSelector selects requests by the kind of their resource. See [model.KindSelector].
type KindSelector = model.KindSelector

// Subscription is a kind of request that a rule needs to be sent. See [model.Subscription].
type Subscription = model.Subscription

// Generated is an object as a generate rule wants it. See [model.Generated].
type Generated = model.Generated

// Source is an original that a generate rule copies. See [model.Source].
type Source = model.Source

// Target is an existing object that a rule may patch. See [model.Target].
type Target = model.Target

// QueryFunction describes a JMESPath function. See [model.QueryFunction].
type QueryFunction = model.QueryFunction

// Status is what a rule made of an object. See [model.Status].
type Status = model.Status

// The statuses. Only Error means that the rule could not be evaluated.
const (
	Pass  = model.Pass
	Fail  = model.Fail
	Skip  = model.Skip
	Error = model.Error
)

// ErrRefused marks a read that a policy is not permitted to make. Unlike one
// that failed, it is not worth another try, and no default stands in for it.
var ErrRefused = model.ErrRefused

// RuleType says what a rule does. See [model.RuleType].
type RuleType = model.RuleType

// The rule types.
const (
	Validate       = model.Validate
	Mutate         = model.Mutate
	Generate       = model.Generate
	MutateExisting = model.MutateExisting
	VerifyImages   = model.VerifyImages
)

// RuleTypes returns every type of rule.
func RuleTypes() []RuleType { return model.RuleTypes() }
