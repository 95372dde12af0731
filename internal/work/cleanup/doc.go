// Package cleanup deletes objects when a policy's schedule or their TTL label says so.
//
// A [Scheduler] runs the cleanup and deleting policies, and an [Expirer] deletes the
// objects whose label has expired. Only the leader runs them. A [LabelReviewer] checks
// writes of the label, on every replica.
//
// All three act as an [Account] that has no right of Sluice's own. Each delete names the
// UID and the resourceVersion that were judged, so an object that has changed since stays.
package cleanup
