// Package engine compiles policies once and evaluates them many times.
//
// An [Engine] turns each policy into an immutable [Program]. A [Set] indexes
// programs, and a [Request] is judged against a set. Generate and
// mutate-existing rules are not carried out on a request: [Engine.Triggered]
// says which of them it fires, and a [Task] computes what they would write.
//
// The engine writes nothing, and reads a cluster only through [Cluster].
package engine
