// Package handover holds the state by which a cluster moves from Kyverno to Sluice
// and back, and finds a Kyverno installation.
//
// The state is the ConfigMap sluice-handover in Sluice's namespace. Every replica
// follows its [Phase]. The command `sluice migrate` changes the phase, and stops and
// starts Kyverno. The leader acknowledges a phase once every replica follows it and
// the webhooks are registered for it, and ends the two phases that are work to finish.
// A cluster can stay in any phase, and between any two steps, with every request judged.
//
// Kyverno's workers are its background, reports and cleanup controllers. The
// command keeps two rules, and the server relies on them:
//
//   - The workers run only in StandingBy.
//   - The admission controller does not run in TakingOver or Active.
//
// This is what Sluice does in each phase:
//
//	             judges  patches  stores  does work       scans, and writes
//	                              work    and cleanup     status and reports
//	StandingBy   shadow  no       no      no              no
//	HandingOver  yes     shared   yes     no              no
//	TakingOver   yes     shared   yes     yes             yes
//	Active       yes     yes      yes     yes             yes
//	HandingBack  yes     shared   yes     yes             no
//	Draining     shadow  no       no      only its queue  no
//
// While patching is shared, a patch that can be repeated without harm is always applied.
// Any other, such as one that appends, is left to Kyverno if the request has met one of
// its [Patchers] for that policy. The paths of Sluice's mutating webhooks hold their
// digest, so a request shows which it has met, however long it took to arrive. If
// those are no longer the current ones, it is refused with a 429, which clients retry.
//
// In HandingOver and HandingBack, Kyverno's own namespace is exempt. See [State.Exempts].
//
// # The first state
//
// A replica that finds no state writes one before it is ready: StandingBy if Kyverno is
// running, and otherwise Active. If Kyverno is there but stopped, that counts as a move,
// and sets [State.Began]. A Sluice that has enforced policies before is Active. One that
// starts in StandingBy and finds no trace of Kyverno becomes Active. One that starts in a
// phase that enforces, and finds no webhook of Sluice's and a Kyverno that is
// [Installation.InCharge], ends the move and sets StandingBy. If Kyverno stops later,
// Sluice goes on standing by, and reports [NothingEnforces]. With --shadow, a replica
// neither reads nor writes the state.
//
// # From Kyverno to Sluice
//
//  1. The command waits until StandingBy is acknowledged, which shows that Sluice
//     has a leader. It waits a while for Kyverno to finish patching existing objects.
//  2. It calls [State.Begin], which records the time and Kyverno's replicas, and leaves the
//     phase as it is. It scales the workers to 0, and waits until they have stopped.
//     Kyverno's admission controller goes on storing UpdateRequests, which nobody carries
//     out.
//  3. It sets HandingOver, and waits for the acknowledgement. Sluice's webhooks then
//     fail closed where policies ask for that, and the leader has recorded [State.Doubtful].
//  4. It scales the admission controller to 0. That deletes its webhook
//     configurations as it stops. If it is killed, the command or the leader does, whichever
//     notices first. The command then deletes the native policies that Kyverno generated.
//  5. Once the admission controller has stopped, the command sets TakingOver.
//  6. The leader stores the work of Kyverno's UpdateRequests as its own, unless it has
//     that already or it is doubtful, and deletes them. It looks for the triggers since
//     [State.Began] that have no objects, adopts what Kyverno generated, and takes the reports over.
//     When it has stored all work, it sets Active, and acknowledges that.
//  7. The command waits for that, and until every policy is Ready.
//
// # From Sluice to Kyverno
//
//  1. The command sets HandingBack, and waits for the acknowledgement. The leader
//     deletes its reports before it gives that.
//  2. It scales the admission controller up, and waits until its webhooks are in
//     force, and have been for Margin. Both engines now store each request's work, and
//     Sluice carries it out.
//  3. It sets Draining. Sluice stores no more work, and its webhooks fail open.
//  4. The leader finishes its queue, and deletes those of Kyverno's UpdateRequests whose
//     work Sluice has done. It sets StandingBy. Once its own work has stopped, it deletes such
//     requests again, skips the unfinished work that Kyverno has too, and acknowledges the phase.
//  5. The command waits for that, scales the workers up, and calls [State.End]. It lists
//     the work that only Sluice has.
//
// # Interruptions
//
// Each step can be repeated, so a command that is run again goes on from the phase that it
// finds. It may also turn round. The way back starts at its step 1 from HandingOver or
// TakingOver, and at step 5 from StandingBy. The way to Sluice starts at its step 3 from
// HandingBack. From Draining, it first waits for StandingBy. A move that was left in
// StandingBy for over a minute, with the background controller running, begins anew.
package handover
