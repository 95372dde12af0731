// Package pkg has no code, and says what the packages below it are for.
//
// Programs that judge objects by Kyverno policies need only these:
//
//   - [sluice.dev/sluice/pkg/engine] compiles and evaluates policies.
//   - The packages under apis hold the types of the custom resources.
//
// The others are the stages of sluice-webhook, in the order of a request:
//
//   - [sluice.dev/sluice/pkg/admission] answers AdmissionReviews over HTTP.
//   - [sluice.dev/sluice/pkg/updaterequest] stores the background work that they cause.
//   - [sluice.dev/sluice/pkg/background] carries that work out. It depends on
//     Sluice's internal caches, so no other module can run it.
//   - [sluice.dev/sluice/pkg/status] adds up the results in policy status.
package pkg
