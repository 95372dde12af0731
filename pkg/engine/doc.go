// Package engine compiles Kyverno policies once and evaluates them many times.
// It is the package to import if a program of yours judges objects: it knows
// neither HTTP nor client-go, writes nothing, and reads only through a [Cluster].
//
// # Judging a request
//
// An [Engine] turns each policy into an immutable [Program]. A [Set] indexes
// programs and their exceptions. A [Request] comes from [NewRequest] or
// [Engine.DecodeReview]. [Engine.Mutate] and [Engine.Validate] judge it against
// a set, and give a [Response] with a [Result] for each rule. A violation is a
// result, never an error.
//
// # Background work
//
// Generate and mutate-existing rules are not carried out on a request.
// [Engine.Triggered] says which of them it fires, and a [Task] computes what they
// would write. [Request.Retain] and [Replay] carry a request from one to the other.
//
// # Rules and types
//
// A [Rule] says which phases it has, and its [Traits] say how it behaves outside the
// engine, so a caller never needs to ask which language a policy is written in.
// Plain types such as [Ref] and [Cluster] are aliases: package model documents
// their fields and methods.
//
// # Concurrency
//
// Engines, programs, sets and requests may be shared by any number of
// goroutines. A Task may not.
package engine
