// Package catchup stores the generate and mutate-existing work of triggers that
// were admitted without it, as when Sluice was down and failed open.
//
// A [Scanner] finds that work from a given time on. It goes through the stored
// objects that background rules match, tells from their metadata which were
// written since then, and leaves out what UpdateRequests and Inventories show to
// have been handled. What it finds becomes ordinary UpdateRequests.
//
// The leader's [Controller] decides when to scan. It keeps a checkpoint, before
// which every trigger has been dealt with. The checkpoint follows the clock while
// all work is being stored. It passes a gap, which is a period when some may not have
// been, only once a scan has covered it.
package catchup
