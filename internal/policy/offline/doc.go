// Package offline evaluates policies on objects from files, for the command line.
//
// Load compiles a Library, a Cluster stands in for the API server, and an
// Evaluator takes one resource through every phase of every policy. Matching
// and rendering are the engine's.
package offline
